package main

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var stations = workload{
	name: "stations", spec: "conf/stations.toml", inputs: only(weatherKind), duckDBLimit: 0.5,
	oracle: figuresOracle(parseReading, func(a, b figures) figures {
		return figures{min(a[0], b[0]), max(a[1], b[1]), a[2] + b[2], a[3] + b[3]}
	}),
	query: `select k, (min(t) * 10)::int, (max(t) * 10)::int, (sum(t) * 10)::bigint, count(*)
		from read_csv('%[1]s/*', ` + plainCSV + `, delim=';', columns={k:'text', t:'decimal(3,1)'}) group by k`,
}

var routes = workload{
	name: "routes", spec: "conf/routes.toml", inputs: only(accessKind), keyFields: 2, duckDBLimit: 0.55,
	oracle: figuresOracle(parseRequest, func(a, b figures) figures {
		return figures{a[0] + b[0], a[1] + b[1], a[2] + b[2], max(a[3], b[3])}
	}),
	query: `select time[:10] k, request.route, count(*), count(*) filter (response.status >= 500),
		sum(response.bytes)::bigint, max(response.ms) from read_ndjson('%[1]s/*',
		columns={time:'text', request:'struct(route text)', response:'struct(status int, bytes bigint, ms int)'}) group by all`,
}

var (
	routesRagged  = routes.variant("routes-ragged", routes.spec, raggedKind, 0.9)
	routesGzip    = routes.storedAs("gz", 0.7)
	routesZstd    = routes.storedAs("zst", 0.7)
	routesParquet = routes.storedAs("parquet", 1.2)
	stationsBytes = stations.variant("stations-bytes", "cmd/mrt-bench/bytejobs/stations.toml", weatherKind, 1.5)
	routesBytes   = routes.variant("routes-bytes", "cmd/mrt-bench/bytejobs/routes.toml", accessKind, 2)
)

// variant asks the same question as w, of another job or on another kind of input.
func (w workload) variant(name, spec string, k inputKind, duckDBLimit float64) workload {
	w.name, w.spec, w.inputs, w.duckDBLimit = name, spec, only(k), duckDBLimit
	return w
}

// storedAs asks the same question of one file with a suffix.
func (w workload) storedAs(suffix string, duckDBLimit float64) workload {
	w.name, w.duckDBLimit = w.name+"-"+suffix, duckDBLimit
	w.inputs = []input{{w.inputs[0].kind, "input.paths", func(d *dataset) { d.suffixes = []string{"." + suffix} }}}
	if suffix == "parquet" {
		question, _, _ := strings.Cut(w.query, "read_ndjson")
		w.oracle, w.settings, w.query = nil, []string{"input.format=parquet"}, question+"read_parquet('%[1]s/*') group by all"
	}
	return w
}

// figures are the numbers that follow a key in the output.
type figures [4]int64

// figuresOracle is for jobs with so few keys that it can work out the whole output.
// parse appends a line's key to key, and gives the figures of that line alone.
func figuresOracle(parse func(key, line []byte) ([]byte, figures, error), merge func(a, b figures) figures) *oracle {
	return &oracle{weigh: hash, expect: func(lines eachLine) (weight uint64, err error) {
		totals := map[string]*figures{}
		var key []byte
		err = lines(func(line []byte) (err error) {
			var f figures
			if key, f, err = parse(key[:0], line); err != nil {
				return fmt.Errorf("%q is not a generated line: delete its input directory", line)
			}
			if total := totals[string(key)]; total != nil {
				*total = merge(*total, f)
			} else {
				totals[string(key)] = new(f)
			}
			return nil
		})
		for key, f := range totals {
			weight += hash(fmt.Appendf(nil, "%s\t%d\t%d\t%d\t%d", key, f[0], f[1], f[2], f[3]))
		}
		return weight, err
	}}
}

// parseReading relies on the generator, which writes one digit after the point.
func parseReading(key, line []byte) ([]byte, figures, error) {
	name, degrees, _ := bytes.Cut(line, []byte(";"))
	whole, tenth, _ := bytes.Cut(degrees, []byte("."))
	tenths, err := strconv.ParseInt(string(whole)+string(tenth), 10, 64)
	return append(key, name...), figures{tenths, tenths, tenths, 1}, err
}

// parseRequest relies on the generator too: no name occurs twice in a line, and these values have no escapes.
func parseRequest(key, line []byte) ([]byte, figures, error) {
	member := func(start, end string) []byte {
		_, rest, _ := bytes.Cut(line, []byte(start))
		value, _, _ := bytes.Cut(rest, []byte(end))
		return value
	}
	key = append(append(append(key, member(`"time":"`, "T")...), '\t'), member(`"route":"`, `"`)...)
	status, statusErr := strconv.ParseInt(string(member(`"status":`, ",")), 10, 64)
	size, sizeErr := strconv.ParseInt(string(member(`"bytes":`, ",")), 10, 64)
	millis, millisErr := strconv.ParseInt(string(member(`"ms":`, "}")), 10, 64)
	f := figures{1, 0, size, millis}
	if status >= 500 {
		f[1] = 1
	}
	return key, f, errors.Join(statusErr, sizeErr, millisErr)
}
