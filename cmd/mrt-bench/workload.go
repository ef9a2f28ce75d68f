package main

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A workload is one job, with what each engine needs to run it. Unless unsorted or rows is set, its output is lines of
// a key, a tab and a value.
type workload struct {
	name     string
	spec     string   // relative to the repository
	settings []string // for --set
	inputs   []input
	// keyFields is how many fields make up the key, if more than one.
	keyFields int
	// ordered says that the parts concatenate in order and that keys may repeat. Otherwise each key occurs once.
	ordered bool
	// unsorted, if set, says that the output is lines in any order, and gives a line's weight. Two outputs agree if
	// their weights have the same sum. A line in a folder is weighed with the folder's name and a tab before it.
	unsorted func(line []byte) uint64
	// rows, if set, says that the output is CSV with a header, and how to compare it. Then query is run as it stands, on named tables.
	rows   rowComparison
	oracle *oracle // nil if engines can only be compared with each other

	query       string  // for DuckDB, whose first column is k unless unsorted; %[n]s is the directory of the nth input
	writesCSV   bool    // fields have commas and quotes, not tabs
	duckDBLimit float64 // the target for mrt's time, as a part of DuckDB's; 0 if none
	pipeline    string  // for bash, in which "$1" is the input's directory and sorted is sort; may be empty
	classic     bool    // the Polars, Hadoop and Spark programs in peers/ can run it
}

// An input is a kind of data, and the setting that points the spec at it.
type input struct {
	kind    inputKind
	setting string
	adjust  func(*dataset) // if set, changes the dataset, which is otherwise one plain file of the whole size
}

// set returns the argument of --set that names d.
func (in input) set(dir string, d dataset) string {
	if strings.HasPrefix(in.setting, "files.") {
		return in.setting + "=" + dir + "/" + d.fileName(0, 0)
	}
	return fmt.Sprintf("%s=[%q]", in.setting, dir)
}

func only(k inputKind) []input { return []input{{kind: k, setting: "input.paths"}} }

const plainCSV = `header=false, quote='', escape='', auto_detect=false`

var workloads = []workload{
	wordcount, sorting, revenue, sessions, join, dedup, stations, routes, routesGzip, routesZstd, routesParquet, routesRagged, distinct, median, stationsBytes, routesBytes,
}

var wordcount = workload{
	name: "wordcount", spec: "conf/wordcount.toml", inputs: only(textKind), duckDBLimit: 0.55, classic: true,
	oracle: sumOracle(func(line []byte) (weight uint64) {
		for word := range bytes.SplitSeq(line, []byte(" ")) {
			weight += hash(word)
		}
		return weight
	}),
	query: `select k, count(*) from (select unnest(string_split(l, ' ')) k
		from read_csv('%[1]s/*', ` + plainCSV + `, delim='\t', columns={l:'text'})) group by k`,
	pipeline: `mawk '{for (i = 1; i <= NF; i++) n[$i]++} END {for (w in n) print w "\t" n[w]}' "$1"/* | sorted`,
}

var sorting = workload{
	name: "sort", spec: "conf/sort.toml", inputs: only(recordsKind), ordered: true, duckDBLimit: 0.4, classic: true,
	oracle:   &oracle{expect: summed(hash), weigh: hash},
	query:    `select k, v from read_csv('%[1]s/*', ` + plainCSV + `, delim='\t', columns={k:'text', v:'text'})`,
	pipeline: `sorted "$1"/*`,
}

var revenue = workload{
	name: "revenue", spec: "conf/revenue.toml", inputs: only(visitsKind), duckDBLimit: 0.55, classic: true,
	oracle: sumOracle(func(line []byte) uint64 {
		ip, _, _ := bytes.Cut(line, []byte(","))
		return weighPair(ip, line[bytes.LastIndexByte(line, ',')+1:])
	}),
	query: `select k, sum(cents)::bigint from read_csv('%[1]s/*', ` + plainCSV + `, delim=',',
		columns={k:'text', url:'text', day:'text', cents:'bigint'}) group by k`,
	pipeline: `cut -d, -f1,4 "$1"/* | sorted |
		mawk -F, '$1 != k {if (NR > 1) print k "\t" n; k = $1; n = 0} {n += $2} END {print k "\t" n}'`,
}

var sessions = workload{
	name: "sessions", spec: "conf/sessions.toml", inputs: only(clicksKind), duckDBLimit: 0.5, classic: true,
	oracle: &oracle{expect: expectSessions, weigh: weighCount},
	query: `select k, sum(opens)::bigint from (select "user" k,
		if(ts - lag(ts) over (partition by "user" order by ts) <= 1800, 0, 1) opens
		from read_ndjson('%[1]s/*', columns={"user":'text', ts:'bigint'})) group by k`,
	pipeline: `cut -d'"' -f4,7 "$1"/* | tr -d ':,' | sorted |
		mawk -F'"' '$1 != k {if (NR > 1) print k "\t" n; k = $1; n = t = 0} {n += $2 - t > 1800; t = $2} END {print k "\t" n}'`,
}

func expectSessions(lines eachLine) (weight uint64, err error) {
	times := map[string][]int64{}
	err = lines(func(line []byte) error {
		user, ts, err := parseClick(line)
		times[user] = append(times[user], ts)
		return err
	})
	for user, ts := range times {
		slices.Sort(ts)
		for i := range ts {
			if i == 0 || ts[i]-ts[i-1] > 1800 {
				weight += hash([]byte(user))
			}
		}
	}
	return weight, err
}

// parseClick relies on the generator's order of fields, to be quick.
func parseClick(line []byte) (user string, ts int64, err error) {
	name, rest, _ := bytes.Cut(bytes.TrimPrefix(line, []byte(`{"user":"`)), []byte(`","ts":`))
	digits, _, _ := bytes.Cut(rest, []byte(","))
	if ts, err = strconv.ParseInt(string(digits), 10, 64); err != nil {
		return "", 0, fmt.Errorf("%q is not a generated click: delete its input directory", line)
	}
	return string(name), ts, nil
}
