package parquet

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/peertest"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
)

const pyarrow = "import pyarrow as pa, pyarrow.parquet as pq\n"

func tablesIn(t *testing.T, dir string) []string {
	paths, err := filepath.Glob(filepath.Join(dir, "table-*.parquet"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no tables: %v", err)
	}
	return paths
}

func allFields(content []byte) desc.ReadOptions {
	r, _, _ := open(content, desc.ReadOptions{})
	var names []string
	for _, part := range r.(recordsOnly).Reader.(*reader).fields[0].Parts {
		names = append(names, part.Name)
	}
	return fieldsAt(names...)
}

func TestOneTableHoweverItIsWritten(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	peertest.Python(t, dir, writeTables, "700")
	var sql string
	for i, codec := range []string{"snappy", "zstd", "gzip", "lz4_raw", "brotli", "uncompressed"} {
		sql += fmt.Sprintf("copy (from 'table-default.parquet') to 'table-duckdb-%s.parquet' (compression %[1]s, parquet_version v%d);", codec, i%2+1)
	}
	peertest.DuckDB(t, dir, sql)
	want := string(load(t, dir, "table.jsonl"))
	for _, path := range tablesIn(t, dir) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			content := load(t, path)
			got, err := readRecords(content, desc.ReadOptions{})
			wantLines(t, "JSON", got, err, want)
			wantRows(t, content, allFields(content), want)
		})
	}
	// A column that is read alone has the whole room, and so may keep its dictionary.
	for _, name := range []string{"word", "few", "rare_null", "text", "matrix", "points"} {
		var alone strings.Builder
		for line := range strings.Lines(want) {
			var row map[string]json.RawMessage
			must(t, json.Unmarshal([]byte(line), &row))
			fmt.Fprintf(&alone, "{%q:%s}\n", name, row[name])
		}
		for _, way := range []string{"default", "fallback-v1", "tiny-v2"} {
			wantRows(t, load(t, dir, "table-"+way+".parquet"), fieldsAt(name), alone.String())
		}
	}
}

func TestIntegersOfEveryWidthFromDuckDB(t *testing.T) {
	t.Parallel()
	dir, names, columns := t.TempDir(), []string{"full"}, "(i * i * 2654435761 % 4294967296)::uinteger as \"full\""
	for bits := range 64 {
		names = append(names, fmt.Sprint("b", bits))
		columns += fmt.Sprintf(", (hash(i) %% %d)::bigint as b%d", uint64(1)<<bits, bits)
	}
	peertest.DuckDB(t, dir, "create table t as select "+columns+" from range(3000) r(i); copy t to 'want.json';"+
		"copy t to 'v1.parquet' (dictionary_size_limit 100000); copy t to 'v2.parquet' (parquet_version v2)")
	for _, name := range []string{"v1.parquet", "v2.parquet"} {
		got, err := readColumns(load(t, dir, name), fieldsAt(names...), 100_000)
		wantLines(t, name, got, err, string(load(t, dir, "want.json")))
	}
}

func TestPathsAndRareTypes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	peertest.DuckDB(t, dir, `copy (from (values
		(map {'k': {'n': 1, 'l': [0.5]}, 'K': {'n': 2, 'l': []}}, '{"a": {"b": "x"}}'::json, interval '1 month 2 days 3 seconds', '00000000-0000-0000-0000-0000000000ff'::uuid, timestamp_ns '2026-01-02 03:04:05.000000006'),
		(map {'K': {'n': 3, 'l': null}}, '{"a": {"b": null}}', null, null, null),
		(null, null, null, null, null)) t(m, j, span, id, moment)) to 'f.parquet'`)
	content := load(t, dir, "f.parquet")
	wantRows(t, content, fieldsAt("m.k.n", "m.k.l", "m.k.none", "j.a.b", "lacking", "span", "id", "moment"),
		`{"m.k.n":1,"m.k.l":[0.5],"m.k.none":null,"j.a.b":"x","span":{"months":1,"days":2,"milliseconds":3000},"id":"00000000-0000-0000-0000-0000000000ff","moment":"2026-01-02T03:04:05.000000006Z"}
{"m.k.n":3,"m.k.l":null,"m.k.none":null,"j.a.b":null,"span":null,"id":null,"moment":null}
{"m.k.n":null,"m.k.l":null,"m.k.none":null,"j.a.b":null,"span":null,"id":null,"moment":null}
`)
	whole, err := readRecords(content, desc.ReadOptions{})
	must(t, err)
	raw, err := readRecords(content, fieldsAt("id", ""))
	wantLines(t, "the whole row as a field", raw, err, string(whole))
}

func TestBatchesAreFullAndKeepSmallDictionaries(t *testing.T) {
	t.Parallel()
	const room = 64 << 10
	dir := t.TempDir()
	peertest.DuckDB(t, dir, "copy (select 'w' || i % 3 as few, i % 9000 as many from range(100000) r(i)) to 'f.parquet'")
	r, _, err := open(load(t, dir, "f.parquet"), fieldsAt("few", "many"))
	must(t, err)
	for batch := range 5 {
		_, rows, columns, err := r.(format.ColumnReader).NextColumns(room)
		must(t, err)
		few, many := columns[0], columns[1]
		if size := column.Size(columns); batch > 0 && size < room*9/10 || len(few.Indexes) != rows || len(many.Words) != rows || len(few.Valid)+len(many.Valid) > 0 {
			t.Errorf("batch %d has %d rows in %d bytes, with %d indexes, %d words and %d marks of nulls", batch, rows, size, len(few.Indexes), len(many.Words), len(few.Valid)+len(many.Valid))
		}
	}
}

func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

func TestSmallPagesOfLargeValuesStayInTheirMemory(t *testing.T) {
	dir := t.TempDir()
	peertest.Python(t, dir, pyarrow+`
texts = pa.chunked_array([["x" * 20000] * 100] * 30)
pq.write_table(pa.table({"v": texts}), "prefixes", use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
pq.write_table(pa.table({"v": texts}), "dictionary")
pq.write_table(pa.table({"v": [["short"], ["x" * 20000] * 3000]}), "list")`)
	for name, want := range map[string]string{"prefixes": "3000 rows: EOF", "dictionary": "3000 rows: EOF", "list": "1 rows: offset 1: the record is longer"} {
		for _, field := range []string{"v", ""} {
			o := fieldsAt(field)
			o.Memory, o.MaxRecord = 4<<20, 1<<20
			content, before, total := load(t, dir, name), allocated(), 0
			r, _, err := open(content, o)
			for err == nil {
				var rows int
				_, rows, _, err = r.(format.ColumnReader).NextColumns(256 << 10)
				total += rows
			}
			if got, used := fmt.Sprint(total, " rows: ", err), allocated()-before; !strings.HasPrefix(got, want) || used > 16<<20 {
				t.Errorf("%s, as the field %q: %s, with %d bytes allocated", name, field, got, used)
			}
		}
	}
}

func TestAMetadataKeyNeedsNoValue(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	peertest.DuckDB(t, dir, "copy (select 5 as n) to 'f.parquet' (kv_metadata {flag: 'zz'})")
	const value = "\x18\x02zz"
	before, after, found := strings.Cut(string(load(t, dir, "f.parquet")), value)
	content := []byte(before + after)
	content[len(content)-8] -= byte(len(value))
	if !found {
		t.Fatal("the file lacks the value")
	}
	wantRows(t, content, fieldsAt("n"), "{\"n\":5}\n")
}

func TestDamageIsAFaultAndNoMore(t *testing.T) {
	dir := t.TempDir()
	peertest.Python(t, dir, writeTables, "20")
	random, faults := rand.New(rand.NewPCG(2, 1)), 0
	for _, path := range tablesIn(t, dir) {
		sound := load(t, path)
		o := allFields(sound)
		o.Memory, o.MaxRecord = 1<<20, 1<<18
		for trial := range 40 {
			content := slices.Clone(sound)
			for range 1 + trial%8 {
				content[random.IntN(len(content))] = []byte{0, 0x7f, 0xff, byte(random.Uint32())}[random.IntN(4)]
			}
			before := allocated()
			_, err := readColumns(content, o, 4<<10)
			if _, isFault := errors.AsType[*textscan.Fault](err); err != nil && (!isFault || strings.Contains(err.Error(), "runtime error")) {
				t.Errorf("%s, trial %d: %v", filepath.Base(path), trial, err)
			}
			if used := allocated() - before; used > 64<<20 {
				t.Errorf("%s, trial %d: %d bytes were allocated", filepath.Base(path), trial, used)
			}
			if err != nil {
				faults++
			}
		}
	}
	if faults < 200 {
		t.Errorf("only %d damaged files were noticed", faults)
	}
}

func TestLevelsInTheOldBitOrder(t *testing.T) {
	// The format's own example: the numbers 0 to 7, in three bits each.
	data := append(make([]byte, 0, 3+padding), 0b00000101, 0b00111001, 0b01110111)
	p := pageReader{schemaNode: &schemaNode{definition: 7}, memory: &pageMemory{limit: 1 << 10}, entries: 8}
	p.readLevels(runReader{}, p.cutLevels(&data, pqformat.BitPacked, 7))
	if want := []byte{0, 1, 2, 3, 4, 5, 6, 7}; !slices.Equal(p.definitions, want) {
		t.Errorf("got %v", p.definitions)
	}
}
