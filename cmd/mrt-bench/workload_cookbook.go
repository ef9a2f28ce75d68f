package main

import (
	"bytes"
	"strconv"
)

var cookbook = []workload{dedup, join, lookup, index, topK, reshard, streaming}

var corpus = []input{{documentsKind, "input.paths", func(d *dataset) {
	d.seeds, d.suffixes = 8, []string{".jsonl.gz", ".jsonl.zst"}
}}}

func orderFiles(d *dataset) { d.seeds, d.header = 4, "id,customer,date,sku,cents,note" }

// The ids of generated documents rise, so the least is the first occurrence. A window over the texts
// is no faster for DuckDB than reading twice, and runs out of memory sooner.
var dedup = workload{
	name: "dedup", spec: "conf/dedup.toml", inputs: corpus, unsorted: hash, duckDBLimit: 0.8,
	oracle: &oracle{expect: expectFirsts, weigh: hash},
	query: `select json from read_ndjson_objects('%[1]s/*') where (json->>'id')::bigint in
		(select min(id) from read_ndjson('%[1]s/*', columns={id:'bigint', text:'text'}) group by text)`,
}

var join = workload{
	name: "join", spec: "conf/join.toml", unsorted: hash, writesCSV: true, duckDBLimit: 0.7,
	inputs: []input{
		{customersKind, "input.customers.paths", func(d *dataset) {
			d.size, d.header = d.size/(ordersToOne+1), "id,name,email,country,since"
		}},
		{ordersKind, "input.orders.paths", func(d *dataset) {
			orderFiles(d)
			d.size -= d.size / (ordersToOne + 1)
		}},
	},
	oracle: &oracle{expect: expectJoined, weigh: hash},
	query: `select o.id, o.date, o.cents, c.name, c.country
		from read_csv('%[2]s/*', header=true) o join read_csv('%[1]s/*', header=true) c on o.customer = c.id`,
}

var lookup = workload{
	name: "lookup", spec: "conf/lookup.toml", unsorted: hash,
	inputs: []input{
		{ordersKind, "input.paths", orderFiles},
		{productsKind, "files.products", func(d *dataset) { d.size, d.lines, d.header = 1e7, productCount, "sku,title" }},
	},
	query: `select if(title is null, concat_ws(chr(9), 'rejects', id, sku), concat_ws(chr(9), id, title))
		from read_csv('%[1]s/*', header=true) o left join read_csv('%[2]s/*', header=true) p using (sku)`,
}

// For the index, DuckDB gives the sum of each word's ids, which has the same weight as their list and is far cheaper to
// make.
var index = workload{
	name: "index", spec: "conf/index.toml", inputs: corpus, unsorted: weighPostings, duckDBLimit: 1.5,
	query: `select word, sum(id) from (select id, unnest(list_distinct(string_split(replace(text, chr(10), ' '), ' '))) word
		from read_ndjson('%[1]s/*', columns={id:'bigint', text:'text'})) group by word`,
}

var topK = workload{
	name: "topk", spec: "conf/topk.toml", inputs: only(textKind), unsorted: hash,
	query: wordcount.query + " order by 2 desc, k limit 5",
}

var reshard = workload{
	name: "reshard", spec: "conf/reshard.toml", inputs: only(clicksKind), unsorted: hash, duckDBLimit: 1.5,
	query: `select 'day=' || make_timestamp((json->>'ts')::bigint * 1000000)::date, json from read_ndjson_objects('%[1]s/*')`,
}

// The shell pipeline of this workload runs the same scripts as jobs/streaming.
var streaming = workload{
	name: "streaming", spec: "conf/streaming.toml", inputs: only(textKind), query: wordcount.query,
	pipeline: `awk '{ for (i = 1; i <= NF; i++) print $i "\t1" }' "$1"/* | sorted |
		awk -F'\t' '$1 "" != w { if (NR > 1) print w "\t" n; w = $1 ""; n = 0 } { n += $2 } END { print w "\t" n }'`,
}

// weighPostings weighs a word and its ids, which must rise.
func weighPostings(line []byte) (weight uint64) {
	word, ids, _ := bytes.Cut(line, []byte("\t"))
	var previous uint64
	for digits := range bytes.SplitSeq(ids, []byte(",")) {
		id, err := strconv.ParseUint(string(digits), 10, 64)
		if err != nil || id <= previous {
			return hash(line) // a wrong weight, so that the check fails
		}
		weight, previous = weight+id, id
	}
	return hash(word) * weight
}

// expectFirsts relies on the generator, which puts the text last and has one way to write it.
func expectFirsts(lines eachLine) (uint64, error) {
	seen := map[uint64]bool{}
	return summed(func(line []byte) uint64 {
		_, text, _ := bytes.Cut(line, []byte(`"text":`))
		if h := hash(text); !seen[h] {
			seen[h] = true
			return hash(line)
		}
		return 0
	})(lines)
}

// expectJoined relies on the generator too: customers come first, and of the fields that it needs only a name has
// commas.
func expectJoined(lines eachLine) (uint64, error) {
	comma, customers := []byte(","), map[string][]byte{}
	var row []byte
	return summed(func(line []byte) uint64 {
		if bytes.HasPrefix(line, []byte("C")) {
			f := bytes.Split(line, comma)
			customers[string(f[0])] = bytes.Join(append(f[1:len(f)-3], f[len(f)-2]), comma)
			return 0
		}
		var f [5][]byte
		for i := range f {
			f[i], line, _ = bytes.Cut(line, comma)
		}
		customer, known := customers[string(f[1])]
		if !known {
			return 0
		}
		row = row[:0]
		for _, field := range [][]byte{f[0], f[2], f[4], customer} {
			row = append(append(row, field...), ',')
		}
		return hash(row[:len(row)-1])
	})(lines)
}
