package job_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/peertest"
	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

// eraser returns a function that runs conf/erase.toml on a file or folder in dir, and writes "out" there.
func eraser(t *testing.T) func(t *testing.T, dir, in, from, to string, settings ...string) *job.Manifest {
	conf, err := filepath.Abs("../../conf/erase.toml")
	if err != nil {
		t.Fatal(err)
	}
	plugin := buildPlugin("../../jobs/erase")
	return func(t *testing.T, dir, in, from, to string, settings ...string) *job.Manifest {
		t.Helper()
		s, err := spec.Load(conf, append([]string{
			"pipeline.plugin=" + plugin, fmt.Sprintf("input.paths=[%q]", filepath.Join(dir, in)), "output.path=" + filepath.Join(dir, "out"),
			"input.format=" + from, "output.format=" + to, `params.users=[3, "ann"]`, "runtime.work_dir=" + filepath.Join(dir, ".mrt"), "runtime.attempts=1",
		}, settings...)...)
		if err != nil {
			t.Fatal(err)
		}
		return submit(t, s, job.Options{Overwrite: true}).Wait()
	}
}

// wantSameTable compares the names, types and rows of two queries.
func wantSameTable(t *testing.T, dir, got, want string) {
	t.Helper()
	show := func(query string) string {
		return peertest.DuckDB(t, dir, fmt.Sprintf("select column_name, column_type from (describe %s); select * from (%[1]s) order by all", query))
	}
	if got, want := show(got), show(want); got != want {
		t.Errorf("DuckDB sees %s", difference(got, want))
	}
}

const (
	textColumns = `i::bigint id, i % 5 as "user", 'a,"' || i as "Some Text", if(i % 3 = 0, null, i / 4) ratio, i % 2 = 0 ok, date '2026-03-01' + i::int as day,
		timestamp '2026-03-01 09:30:00.25' + to_hours(i) as "at", '00' || i zip`
	jsonColumns    = textColumns + `, [i, null] list, {a: i, b: {c: 'x'}} nested`
	parquetColumns = jsonColumns + `, i::tinyint tiny, i::usmallint small, i::ubigint unsigned, (i / 3)::float single, (-i / 8)::decimal(9, 3) narrow,
		(-i * 1e9)::decimal(18, 2) money, (-i * 1e25)::decimal(38, 4) wide, "at"::timestamptz zoned, "at"::timestamp_ns nanos, "at"::timestamp_ms millis, "at"::time clock,
		to_months(i::int) + to_seconds(i) gap, md5(zip)::uuid uid, '\xFF\x00'::blob bytes, map {i: [zip]} entries, '{"k": 1}'::json doc, 'nan'::double nan`
)

func TestEraseKeepsWhatDuckDBSees(t *testing.T) {
	erase := eraser(t)
	for _, c := range []struct{ from, to, columns string }{
		{"csv", "csv", textColumns}, {"csv", "parquet", textColumns}, {"csv", "jsonl", textColumns},
		{"jsonl", "jsonl", jsonColumns}, {"parquet", "parquet", parquetColumns}, {"parquet", "csv", textColumns},
	} {
		for name, setting := range map[string]string{"parts": "output.single_file=false", "one file": "output.single_file=true", "shards": "output.part_rows=7"} {
			t.Run(fmt.Sprint(c.from, " to ", c.to, " in ", name), func(t *testing.T) {
				t.Parallel()
				dir, in, reader := t.TempDir(), "in."+c.from, map[string]string{"csv": "read_csv", "jsonl": "read_ndjson", "parquet": "read_parquet"}
				peertest.DuckDB(t, dir, fmt.Sprintf("copy (select %s from range(40) r(i)) to '%s'", c.columns, in))
				m, out := erase(t, dir, in, c.from, c.to, "input.block_size=1000", setting), "out/part-*"
				if name == "one file" {
					out = "out"
				}
				if m.State != job.Succeeded || m.Counters["erased"] != 8 {
					t.Fatalf("the job is %s, with %v: %s", m.State, m.Counters, m.Error)
				}
				wantSameTable(t, dir, fmt.Sprintf("from %s('%s')", reader[c.to], out), fmt.Sprintf(`from %s('%s') where "user" <> 3`, reader[c.from], in))
			})
		}
	}
}

func TestEraseFindsOneTypeForEachColumn(t *testing.T) {
	erase, dir := eraser(t), t.TempDir()
	writeFile(t, filepath.Join(dir, "in.jsonl"), `{"user":"bob","n":1,"id":1,"mixed":1,"o":{"a":[]}}
{"user":"ann","secret":1}
{"user":null,"n":0.5,"id":12345678901234567890,"mixed":"x","o":{"a":[2],"b":true},"late":"l"}`)
	erase(t, dir, "in.jsonl", "jsonl", "parquet")
	wantSameTable(t, dir, "from read_parquet('out/part-*')", `from (values ('bob', 1::double, 1::decimal(38, 0), '1'::json, {a: []::bigint[], b: null::boolean}, null),
		(null, 0.5::double, 12345678901234567890::decimal(38, 0), '"x"'::json, {a: [2]::bigint[], b: true}, 'l')) t("user", n, id, mixed, o, late)`)

	peertest.Python(t, dir, `
import os, pyarrow as pa, pyarrow.parquet as pq
os.mkdir("files")
pq.write_table(pa.table({"user": ["bob"], "n": pa.array([1], pa.int8()), "took": pa.array([[90]], pa.list_(pa.duration("s"))), "at": pa.array([1], pa.timestamp("ms"))}), "files/a")
pq.write_table(pa.table({"n": [2**40], "user": ["eve"], "at": pa.array([1], pa.timestamp("ns")), "none": [None]}), "files/b")`)
	erase(t, dir, "files", "parquet", "parquet", "output.single_file=true", "output.path="+filepath.Join(dir, "one"))
	got := peertest.Python(t, dir, `
import polars as pl, pyarrow.parquet as pq
print(*pq.read_schema("one").types, sep="; ")
print(pl.read_parquet("one").select("n", pl.col("took").list.first().dt.total_seconds(), pl.col("at").dt.nanosecond()).rows())`)
	if want := "string; int64; list<element: duration[s]>; timestamp[ns]; null\n[(1, 90, 1000000), (1099511627776, None, 1)]\n"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestEraseOfAllRowsOrOfNoUserColumn(t *testing.T) {
	erase, dir := eraser(t), t.TempDir()
	peertest.DuckDB(t, dir, `copy (select 3 as "user", 1.5 price) to 'in.parquet'; copy (select 3 as users) to 'in.csv'`)
	erase(t, dir, "in.parquet", "parquet", "parquet")
	wantSameTable(t, dir, "from read_parquet('out/part-*')", "from 'in.parquet' limit 0")
	if m := erase(t, dir, "in.csv", "csv", "csv"); m.State != job.Failed || !strings.Contains(m.Error, `User ("user"); the nearest name in the data is "users"`) {
		t.Errorf("the job is %s: %s", m.State, m.Error)
	}
}

func TestEraseKeepsTheColumnsOfFolders(t *testing.T) {
	erase, dir := eraser(t), filepath.Join(t.TempDir(), "run=1")
	writeFile(t, filepath.Join(dir, "in", "dt=2026-03-01", "a"), "user\r\nann\r\n\r\nbob\r\n\"\"\r\n")
	t.Chdir(dir)
	for size := 1; size < 24; size += 3 {
		m := erase(t, ".", "in", "csv", "csv", "input.recursive=true", "output.single_file=true", fmt.Sprint("input.block_size=", size))
		if got, want := readFile(t, "out"), "user,dt\n,2026-03-01\nbob,2026-03-01\n\"\",2026-03-01\n"; m.State != job.Succeeded || got != want {
			t.Errorf("in splits of %d bytes: got %q, want %q; %s", size, got, want, m.Error)
		}
	}
}

func TestEraseFollowsTheDecimalMark(t *testing.T) {
	erase, dir := eraser(t), t.TempDir()
	writeFile(t, filepath.Join(dir, "in.csv"), "user;count;price;day\nbob;1.250;1.200,50;01.03.2026\neve;17;-2,5;1.5\n")
	const want = `from (values ('bob', 1250::bigint, 1200.5::double, '01.03.2026'), ('eve', 17, -2.5, '1.5')) t("user", count, price, day)`
	for to, reader := range map[string]string{"parquet": "read_parquet", "jsonl": "read_ndjson"} {
		erase(t, dir, "in.csv", "csv", to, "input.separator=;", "input.decimal=,")
		wantSameTable(t, dir, "from "+reader+"('out/part-*')", want)
	}
}

func TestEraseWidensTheTypesOfFilesThatDiffer(t *testing.T) {
	erase, dir := eraser(t), t.TempDir()
	peertest.Python(t, dir, `
import datetime as d, os, pyarrow as pa, pyarrow.parquet as pq
os.mkdir("files")
def write(name, unit, value, **columns):
    pq.write_table(pa.table({"user": [name], "took": pa.array([90], pa.duration(unit)), "m": pa.array([[("k", 1)]], pa.map_(pa.string(), value)), **columns}), "files/" + name)
write("a", "s", pa.int32(), n=[1], huge=[2**60 + 1], at=[d.date(2026, 3, 1)], blob=[None])
write("b", "ms", pa.int64(), n=[1.5], huge=[1.5], at=[d.datetime(2026, 3, 1, 9)], blob=[b"\xff"])`)
	erase(t, dir, "files", "parquet", "parquet", "output.single_file=true")
	got := peertest.Python(t, dir, `
import pyarrow.parquet as pq
for row in pq.read_table("out").to_pylist(): print(*row.values(), sep="; ")`)
	if want := "a; 0:01:30; [('k', 1)]; 1.0; 1152921504606846977; 2026-03-01 00:00:00; None\nb; 0:00:00.090000; [('k', 1)]; 1.5; 1.5; 2026-03-01 09:00:00; b'\\xff'\n"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestEraseLeavesObjectsWithDataForNamesAsJSON(t *testing.T) {
	erase, dir := eraser(t), t.TempDir()
	var nested, flat strings.Builder
	for i := range 12_000 {
		fmt.Fprintf(&nested, `{"user":"bob","m":{"k%d":{"j%d":1}},"o":{"a":1}}`+"\n", i%40, i/40)
		fmt.Fprintf(&flat, `{"user":"bob","k%d":{"j%d":1}}`+"\n", i%40, i/40)
	}
	writeFile(t, filepath.Join(dir, "nested"), nested.String())
	writeFile(t, filepath.Join(dir, "flat"), flat.String())
	for _, size := range []string{"input.block_size=40000", "input.block_size=1000000"} {
		erase(t, dir, "nested", "jsonl", "parquet", size)
		wantSameTable(t, dir, "from read_parquet('out/part-*')", `from read_ndjson('nested', columns={"user": 'text', m: 'json', o: 'struct(a bigint)'})`)
	}
	if m := erase(t, dir, "flat", "jsonl", "parquet"); !strings.Contains(m.Error, "more than 10000 different columns") {
		t.Errorf("the job is %s: %s", m.State, m.Error)
	}
}
