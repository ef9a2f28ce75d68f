package main

import (
	"embed"
	"fmt"
	"strings"
)

//go:embed publicjobs/sql
var publicSQL embed.FS

// A queryGroup is queries whose ratios are summarized together.
type queryGroup struct {
	name    string // empty if the queries are left out of the summaries
	queries []workload
}

var queryGroups = []queryGroup{
	{"TPC-H from Parquet", []workload{
		publicQuery("q1", rowsInOrder, tpchParquet, "lineitem"),
		q3,
		publicQuery("q4", rowsInOrder, tpchParquet, "orders", "lineitem"),
		publicQuery("q6", rowsInOrder, tpchParquet, "lineitem"),
		publicQuery("q9", rowsInOrder, tpchParquet, "nation", "supplier", "part", "partsupp", "orders", "lineitem"),
		publicQuery("q13", rowsInOrder, tpchParquet, "customer", "orders"),
		publicQuery("q21", rowsInOrder, tpchParquet, "nation", "supplier", "orders", "lineitem"),
	}},
	{"", []workload{publicQuery("q1-tbl", rowsInOrder, tpchText, "lineitem")}},
	{"db-benchmark from CSV", []workload{
		publicQuery("g1", rowsInAnyOrder, h2oCSV, "groups"),
		publicQuery("g5", rowsInAnyOrder, h2oCSV, "groups"),
		publicQuery("g6", rowsInAnyOrder, h2oCSV, "groups"),
		g10,
		j5,
	}},
	{"own", []workload{
		publicQuery("antijoin", rowsInAnyOrder, h2oCSV, "groups"),
		publicQuery("running", rowsByChecksum, tpchParquet, "orders"),
		publicQuery("monthly", rowsInOrder, tpchParquet, "lineitem"),
	}},
}

var (
	q3  = publicQuery("q3", rowsInOrder, tpchParquet, "customer", "orders", "lineitem")
	g10 = publicQuery("g10", rowsByChecksum, h2oCSV, "groups")
	j5  = publicQuery("j5", rowsByChecksum, h2oCSV, "x", "big")
)

func publicQuery(name string, rows rowComparison, set *tableSet, tables ...string) workload {
	sql, err := publicSQL.ReadFile("publicjobs/sql/" + strings.TrimSuffix(name, "-tbl") + ".sql")
	if err != nil {
		panic(err) // the files are embedded, so only a wrong name above leads here
	}
	return workload{name: name, spec: "cmd/mrt-bench/publicjobs/specs/" + name + ".toml", inputs: set.inputs(tables...), rows: rows, query: string(sql)}
}

func publicQueries() (queries []workload) {
	for _, g := range queryGroups {
		queries = append(queries, g.queries...)
	}
	return queries
}

// copyRows returns the SQL with which DuckDB answers a public query. Each input becomes a view of its table's name.
func copyRows(e trial) (sql string) {
	for _, d := range e.inputs {
		sql += fmt.Sprintf("create view %q as from %s;", tableName(d.file), readTable(d.path()))
	}
	if e.workload.rows != rowsInOrder {
		sql += "set preserve_insertion_order=false;"
	}
	return sql + fmt.Sprintf("copy (%s) to '%s/part-0' (format csv, header)", e.workload.query, outputDir)
}
