package output

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/peertest"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/spec"
)

func group(kind column.Kind, name string, optional bool, parts ...column.Type) column.Type {
	return column.Type{Name: name, Kind: kind, Optional: optional, Parts: parts}
}

// everyKind ends with the two columns that Polars does not keep as they are.
var everyKind = func() column.Type {
	text := column.Type{Name: "text", Kind: column.Text, Optional: true}
	point := group(column.Struct, "point", true, column.Type{Name: "x", Kind: column.Int, Bits: 32}, group(column.List, "tags", false, text))
	row := group(column.Struct, "", false, text, point, group(column.List, "points", true, point), group(column.List, "grid", false, group(column.List, "", true, column.Type{Kind: column.Bool})))
	for _, t := range []column.Type{
		{Kind: column.Bool}, {Kind: column.Int, Bits: 8}, {Kind: column.Int, Bits: 64, Optional: true}, {Kind: column.Uint, Bits: 16}, {Kind: column.Uint, Bits: 32}, {Kind: column.Uint, Bits: 64},
		{Kind: column.Float, Bits: 32}, {Kind: column.Float, Bits: 64, Optional: true}, {Kind: column.Date}, {Kind: column.Time, Scale: 3}, {Kind: column.WideTime, Optional: true}, {Kind: column.Bytes}, {Kind: column.JSON},
	} {
		t.Name = fmt.Sprint(t.Kind, t.Bits)
		row.Parts = append(row.Parts, t)
	}
	row.Parts = append(row.Parts, group(column.Map, "map", true, column.Type{Kind: column.Text}, point))
	return row
}()

// randomVector draws each value from a given number of distinct values, or from any number if that is 0.
func randomVector(random *rand.Rand, t *column.Type, rows int, distinct uint64) (v column.Vector) {
	if !t.HasWords() && t.Kind != column.Struct {
		v.Offsets = []uint32{0}
	}
	items := rows
	for row := range rows {
		n := random.Uint64()
		if distinct > 0 {
			n = n % distinct * 0x9e3779b97f4a7c15
		}
		switch t.Kind {
		case column.Bool:
			v.Words = append(v.Words, n&1)
		case column.Int:
			v.Words = append(v.Words, uint64(int64(n)>>(64-t.Bits)))
		case column.Uint:
			v.Words = append(v.Words, n>>(64-t.Bits))
		case column.Float:
			v.Words = append(v.Words, math.Float64bits(float64(int64(n)>>48)/8))
		case column.Date, column.Time:
			v.Words = append(v.Words, uint64(int64(n)>>48))
		case column.WideTime:
			v.AddWideTime(int64(n)>>32, int(n%1e6)*1000)
		case column.List, column.Map:
			items = int(v.Offsets[row]) + random.IntN(4)/len(t.Parts) // so a map has no key twice
			v.Offsets = append(v.Offsets, uint32(items))
		case column.Struct:
		default:
			v.Bytes = fmt.Appendf(v.Bytes, "[%d]", n>>(n%64))
			v.Offsets = append(v.Offsets, uint32(len(v.Bytes)))
		}
	}
	v.Len = rows
	for row := range rows {
		if t.Optional && (row/50%4 == 1 || row/50%4 == 2 && random.IntN(3) == 0) {
			v.SetNull(row)
		}
	}
	for i := range t.Parts {
		v.Parts = append(v.Parts, randomVector(random, &t.Parts[i], items, distinct))
	}
	return v
}

// writeParquet writes rows in batches of a size, and returns the part's pieces.
func writeParquet(t testing.TB, path string, style desc.OutputStyle, schema *column.Type, v *column.Vector, batch int) []Written {
	w := NewWriter(disk.FS{}, style, RowFormat{Schema: schema}, new(meter.Meter))
	err := w.Begin(path)
	all := make([]int, v.Len)
	for i := range all {
		all[i] = i
	}
	for rows := range slices.Chunk(all, batch) {
		if err == nil {
			err = w.Write(wire.Append(nil, nil, nil, column.Append(nil, []column.Vector{v.Pick(rows)})))
		}
	}
	pieces, finishErr := w.Finish()
	if err != nil || finishErr != nil {
		t.Fatal(err, finishErr)
	}
	return pieces
}

func joinParquet(t *testing.T, path string, schema *column.Type, pieces []Written) Written {
	joined, err := JoinedFile{Rows: RowFormat{Schema: schema}, Pieces: pieces}.Save(t.Context(), disk.FS{}, path)
	mustSucceed(t, err)
	return joined
}

func printRows(v *column.Vector, types []column.Type) (lines []string) {
	for row := range v.Len {
		lines = append(lines, string(column.AppendObject(nil, types, v.Parts, row, column.SpeltBytes)))
	}
	return lines
}

func expectParquet(t *testing.T, path string, want []string) {
	t.Helper()
	info, err := os.Stat(path)
	mustSucceed(t, err)
	r := input.NewReader(t.Context(), desc.ReadOptions{Format: spec.Parquet, MaxRecord: 1 << 24})
	defer r.Close()
	listing, err := input.List(t.Context(), spec.Input{Paths: []string{path}, Format: spec.Parquet}, nil)
	mustSucceed(t, err)
	mustSucceed(t, r.Open(desc.Split{File: &listing.Files[0], Length: info.Size()}))
	rows := 0
	for ; r.Next(); rows++ {
		if rows < len(want) && string(r.Raw) != want[rows] {
			t.Fatalf("%s, row %d:\n got %s\nwant %s", filepath.Base(path), rows, r.Raw, want[rows])
		}
	}
	if r.Err() != nil || rows != len(want) {
		t.Fatalf("%s has %d rows of %d: %v", filepath.Base(path), rows, len(want), r.Err())
	}
}

func TestOthersReadOurParquet(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	var pieces []Written
	var want, wantOfPolars []string
	for i, codec := range []spec.Compression{spec.None, spec.Snappy, spec.Zstd, spec.Gzip, spec.LZ4} {
		v := randomVector(random, &everyKind, 600, []uint64{0, 1, 5, 70, 0}[i])
		pieces = append(pieces, writeParquet(t, filepath.Join(dir, fmt.Sprint(i)), desc.OutputStyle{PageCompression: codec}, &everyKind, &v, 77)...)
		want = append(want, printRows(&v, everyKind.Parts)...)
		wantOfPolars = append(wantOfPolars, printRows(&v, everyKind.Parts[:len(everyKind.Parts)-2])...)
	}
	joinParquet(t, filepath.Join(dir, "ours"), &everyKind, pieces)
	joinParquet(t, filepath.Join(dir, "empty"), &everyKind, nil)
	expectParquet(t, filepath.Join(dir, "ours"), want)

	peertest.DuckDB(t, dir, "copy (from read_parquet(['ours', 'empty'])) to 'duckdb' (format parquet)")
	expectParquet(t, filepath.Join(dir, "duckdb"), want)
	peertest.Python(t, dir, `import polars, pyarrow.compute as pc, pyarrow.parquet as pq
ours = pq.ParquetFile("ours", page_checksum_verification=True)
pq.write_table(ours.read(), "pyarrow")
polars.read_parquet("ours").drop("json0", "map").write_parquet("polars")
assert pq.ParquetFile("empty").read().num_rows == len(polars.read_parquet("empty")) == 0
for g in range(ours.num_row_groups):
    rows, group = ours.read_row_group(g), ours.metadata.row_group(g)
    for chunk in map(group.column, range(group.num_columns)):
        if chunk.path_in_schema in rows.column_names[:-2]:
            values, s = rows[chunk.path_in_schema], chunk.statistics
            assert (s.min, s.max, s.null_count) == (pc.min(values).as_py(), pc.max(values).as_py(), values.null_count), chunk
            assert chunk.physical_type == "BOOLEAN" or chunk.has_dictionary_page == (0 < g < 4), chunk`)
	expectParquet(t, filepath.Join(dir, "pyarrow"), want)
	expectParquet(t, filepath.Join(dir, "polars"), wantOfPolars)
}

func TestParquetPiecesDoNotDependOnBatches(t *testing.T) {
	t.Parallel()
	dir, v := t.TempDir(), randomVector(rand.New(rand.NewPCG(3, 4)), &everyKind, 1000, 40)
	var first []Written
	for _, batch := range []int{1, 13, 1000} {
		pieces := writeParquet(t, filepath.Join(dir, fmt.Sprint(batch)), desc.OutputStyle{Joined: true, PieceSize: 20 << 10}, &everyKind, &v, batch)
		if first == nil {
			first = pieces
		}
		if len(pieces) < 3 || !slices.EqualFunc(first, pieces, func(a, b Written) bool { return a.CRC == b.CRC && a.Records == b.Records }) {
			t.Errorf("batches of %d give %v, and those of 1 %v", batch, pieces, first)
		}
	}
	joined := joinParquet(t, filepath.Join(dir, "joined"), &everyKind, first)
	if joined.Records != int64(v.Len) {
		t.Errorf("the pieces count %d records", joined.Records)
	}
	expectParquet(t, joined.Path, printRows(&v, everyKind.Parts))
}

func TestParquetOfManyPagesAndLongTexts(t *testing.T) {
	t.Parallel()
	const rows = 70_000
	schema := group(column.Struct, "", false, group(column.List, "list", true, column.Type{Kind: column.Int, Bits: 8}), column.Type{Name: "text", Kind: column.Text})
	dir, v := t.TempDir(), randomVector(rand.New(rand.NewPCG(5, 6)), &schema, rows, 0)
	texts := column.Vector{Len: rows, Offsets: []uint32{0}}
	for row := range rows {
		if row >= rows-5 {
			texts.Bytes = append(texts.Bytes, strings.Repeat(fmt.Sprint(row), 1_000_000)...)
		}
		texts.Offsets = append(texts.Offsets, uint32(len(texts.Bytes)))
	}
	v.Parts[1] = texts
	style := desc.OutputStyle{PageCompression: spec.Zstd}
	part, other := writeParquet(t, filepath.Join(dir, "part"), style, &schema, &v, rows)[0], writeParquet(t, filepath.Join(dir, "other"), style, &schema, &v, 999)[0]
	if part.Size > 1<<20 || part.CRC != other.CRC {
		t.Errorf("the parts are %v and %v", part, other)
	}
	expectParquet(t, part.Path, printRows(&v, schema.Parts))
	got := peertest.Python(t, dir, `import pyarrow.parquet as pq; f = pq.ParquetFile("part"); print(f.num_row_groups, len(f.read()["text"][-1].as_py()))`)
	if got != "2 5000000\n" {
		t.Errorf("the row groups and the last text's length are %s", got)
	}
}

func TestAPieceOfAnEarlierReleaseIsJoined(t *testing.T) {
	text := column.Type{Kind: column.Text}
	schema := group(column.Struct, "", false, column.Type{Name: "id", Kind: column.Int, Bits: 16}, column.Type{Name: "at", Kind: column.WideTime},
		column.Type{Name: "note", Kind: column.Text, Optional: true}, group(column.List, "tags", false, text), group(column.Map, "sizes", false, text, column.Type{Kind: column.Uint, Bits: 32}))
	dir, v := t.TempDir(), randomVector(rand.New(rand.NewPCG(7, 8)), &schema, 100, 3)
	old, oldRows := Written{Path: "testdata/2fb61ee.parquet", Size: 1362}, []string{`{"id":1,"at":"2026-03-01T09:30:00Z","note":null,"tags":["a","b"],"sizes":{"s":7}}`}
	piece, rows := writeParquet(t, filepath.Join(dir, "piece"), desc.OutputStyle{}, &schema, &v, 100)[0], printRows(&v, schema.Parts)
	expectParquet(t, joinParquet(t, filepath.Join(dir, "a"), &schema, []Written{old, piece}).Path, slices.Concat(oldRows, rows))
	expectParquet(t, joinParquet(t, filepath.Join(dir, "b"), &schema, []Written{piece, old}).Path, slices.Concat(rows, oldRows))
}

func TestMalformedColumnsAreRefused(t *testing.T) {
	w := NewWriter(disk.FS{}, desc.OutputStyle{}, RowFormat{Schema: &everyKind}, new(meter.Meter))
	defer w.Release()
	mustSucceed(t, w.Begin(filepath.Join(t.TempDir(), "part")))
	for _, value := range [][]byte{[]byte("text"), column.Append(nil, nil), column.Append(nil, []column.Vector{{Len: 3}})} {
		mustMention(t, w.WriteLine(value), wire.ErrMalformed.Error())
	}
}
