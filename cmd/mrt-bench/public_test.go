package main

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/peertest"
)

func TestVerifierComparesRows(t *testing.T) {
	const right = "k,v\na,1.5\nb,1000000.0\n"
	for _, c := range []struct {
		name   string
		parts  []string
		agrees []rowComparison
	}{
		{"spelt and cut otherwise", []string{"key,value\n\"a\",1.50\n", "", "key,value\nb,1e6\n"}, []rowComparison{rowsInOrder, rowsInAnyOrder, rowsByChecksum}},
		{"rounded otherwise", []string{"k,v\na,1.5\nb,1000000.00000001\n"}, []rowComparison{rowsInOrder, rowsInAnyOrder, rowsByChecksum}},
		{"in another order", []string{"k,v\nb,1000000\na,1.5\n"}, []rowComparison{rowsInAnyOrder, rowsByChecksum}},
		{"wrong in the ninth place", []string{"k,v\na,1.500000001\nb,1000000\n"}, []rowComparison{rowsByChecksum}},
		{"wrong in the sixth place", []string{"k,v\na,1.500001\nb,1000000\n"}, nil},
		{"wrong text", []string{"k,v\na,1.5\nc,1000000\n"}, nil},
		{"swapped values", []string{"k,v\na,1000000\nb,1.5\n"}, nil},
		{"not a number", []string{"k,v\na,NaN\nb,1000000\n"}, nil},
		{"an infinite number", []string{"k,v\na,-Inf\nb,1000000\n"}, nil},
		{"a row lost", []string{"k,v\na,1.5\n"}, nil},
		{"a row twice", []string{right + "b,1000000\n"}, nil},
		{"a column lost", []string{"k\na\nb\n"}, nil},
	} {
		for _, rows := range []rowComparison{rowsInOrder, rowsInAnyOrder, rowsByChecksum} {
			v, w := verifier{t.TempDir(), map[string]digest{}}, workload{rows: rows}
			must(t, v.verify(w, nil, writeParts(t, t.TempDir(), right)))
			if err := v.verify(w, nil, writeParts(t, t.TempDir(), c.parts...)); (err == nil) != slices.Contains(c.agrees, rows) {
				t.Errorf("%s, by comparison %d: got %v", c.name, rows, err)
			}
		}
	}
}

func TestVerifierRefusesNoRows(t *testing.T) {
	v := verifier{t.TempDir(), map[string]digest{}}
	if err := v.verify(q3, nil, writeParts(t, t.TempDir(), "k,v\n")); !strings.Contains(fmt.Sprint(err), "no rows") {
		t.Errorf("got %v", err)
	}
}

func TestGroupSummary(t *testing.T) {
	g := queryGroup{"some", make([]workload, 4)}
	summary := g.summarize([]ratio{{Case: "a", Value: 0.5}, {Case: "b", Value: 8}, {Case: "c", Value: 2}})
	if math.Abs(summary.Mean-2) > 1e-9 {
		t.Errorf("the mean is %v, want 2", summary.Mean)
	}
	var out strings.Builder
	suite{
		Measurements: []measurement{{Case: "b", Median: 4, Serial: 0.25}, {Case: "b", Median: 0.5}},
		Groups:       []groupSummary{summary},
	}.printQueries(&out)
	wantRows(t, out.String(), `b \| 4.00 s \| 0.500 s \| 8.00 \| 25.0%`, `some \| 3 of 4 \| 2.00 \| 8.00 \(b\)`)
}

// wantRows looks for table rows that start with the patterns, ignoring the spaces that align them.
func wantRows(t *testing.T, tables string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(`(?m)^\| ` + strings.ReplaceAll(pattern, " ", " +")).MatchString(tables) {
			t.Errorf("no row matches %s in:\n%s", pattern, tables)
		}
	}
}

// Published figures hold only for these bytes, which rest on DuckDB's hash function.
func TestTablesNeverChange(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	peertest.DuckDB(t, data, "select 1")
	for want, set := range map[string]*tableSet{"457e5b192c85024a": tpchText, "a9d5bdbbfef52e4d": h2oCSV} {
		sets, sum := []dataset{{tables: set, size: 1e6, seed: 7}}, sha256.New()
		must(t, generate(data, sets))
		must(t, readInputs(data, sets, func(r io.Reader) error {
			_, err := io.Copy(sum, r)
			return err
		}))
		if got := fmt.Sprintf("%.8x", sum.Sum(nil)); got != want {
			t.Errorf("%s has the hash %s, want %s", set.name, got, want)
		}
	}
}

func TestPublicSuites(t *testing.T) {
	peertest.DuckDB(t, t.TempDir(), "select 1")
	dir := awkwardDir(t)
	flags := []string{"--runs=1", "--data", dir, "--mrt", buildMrt(t), "--repository=../.."}
	if out, err := runBench(append(flags, "--suite=public", "--size=10")...); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	// The larger tables of this run are those of the one before.
	if out, err := runBench(append(flags, "--suite=public-scale", "--size=1", "--workloads=q3,j5")...); err != nil || strings.Contains(out, "g10") {
		t.Fatalf("%v\n%s", err, out)
	}
	out, err := runBench("report", filepath.Join(dir, "public.json"), filepath.Join(dir, "public-scale.json"))
	must(t, err)
	for _, w := range publicQueries() {
		wantRows(t, out, w.name+` \| [\d.]+ s \| [\d.]+ s \| [\d.]+ \| [\d.]+%`)
	}
	wantRows(t, out, `TPC-H from Parquet \| 7 \|`, `db-benchmark from CSV \| 5 \|`, `own \| 3 \|`,
		`q3 \| CPU time, 10 MB / 1 MB \| [\d.]+ \| at most 12`, `j5 \| 10 MB \| [\d.]+ s \| [\d.]+ s \|`)
}
