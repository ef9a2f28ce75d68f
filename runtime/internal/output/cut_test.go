package output

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/spec"
)

func cutPiece(t *testing.T, style desc.OutputStyle, rows RowFormat, piece Written, counts ...int) []Written {
	c := Cut{Style: style, Rows: rows, Piece: piece}
	for i, count := range counts {
		c.Slices = append(c.Slices, Written{Path: fmt.Sprint(piece.Path, "-slice-", i), Records: int64(count)})
	}
	mustSucceed(t, c.Save(t.Context(), disk.FS{}))
	return c.Slices
}

func rowsBetween(v *column.Vector, from, to int) *column.Vector {
	var rows []int
	for row := from; row < to; row++ {
		rows = append(rows, row)
	}
	return new(v.Pick(rows))
}

func TestASliceOfParquetIsTheFileThatItsRowsWouldMake(t *testing.T) {
	t.Parallel()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(7, 8))
	for i, codec := range []spec.Compression{spec.None, spec.Snappy, spec.Zstd, spec.Gzip, spec.LZ4} {
		style, v := desc.OutputStyle{PageCompression: codec}, randomVector(random, &everyKind, 900, []uint64{0, 1, 5, 70, 0}[i])
		piece := writeParquet(t, filepath.Join(dir, fmt.Sprint(i)), style, &everyKind, &v, 77)[0]
		from := 0
		for _, slice := range cutPiece(t, style, RowFormat{Schema: &everyKind}, piece, 1, 59, 20, 819, 1) {
			to := from + int(slice.Records)
			want := writeParquet(t, slice.Path+"-direct", style, &everyKind, rowsBetween(&v, from, to), 1000)[0]
			if slice.CRC != want.CRC || slice.Size != want.Size {
				t.Errorf("with %s, the rows from %d to %d are cut as %v and written as %v", codec, from, to, slice, want)
			}
			from = to
		}
	}
}

func TestParquetIsCutAcrossPagesAndRowGroups(t *testing.T) {
	t.Parallel()
	const rows = 70_000
	digits := column.Type{Name: "price", Kind: column.WideDecimal, Digits: 38, Scale: 2}
	schema := group(column.Struct, "", false, group(column.List, "list", true, column.Type{Kind: column.Int, Bits: 8}), digits)
	dir, random := t.TempDir(), rand.New(rand.NewPCG(5, 6))
	v := randomVector(random, &schema, rows, 0)
	v.Parts[1] = column.Vector{Len: rows, Offsets: []uint32{0}}
	for row := range rows {
		v.Parts[1].Bytes = append(v.Parts[1].Bytes, byte(row>>8), byte(row))
		v.Parts[1].Offsets = append(v.Parts[1].Offsets, uint32(2*row+2))
	}
	style := desc.OutputStyle{PageCompression: spec.Zstd}
	one := writeParquet(t, filepath.Join(dir, "one"), style, &schema, &v, rows)[0]
	twice := joinParquet(t, filepath.Join(dir, "twice"), &schema, []Written{one, one})
	want := slices.Repeat(printRows(&v, schema.Parts), 2)
	for _, slice := range cutPiece(t, style, RowFormat{Schema: &schema}, twice, 40_000, 40_000, 60_000) {
		expectParquet(t, slice.Path, want[:slice.Records])
		want = want[slice.Records:]
	}
}

func TestPiecesOfRowsDoNotDependOnBatches(t *testing.T) {
	t.Parallel()
	schema := group(column.Struct, "", false, column.Type{Name: "n", Kind: column.Int, Bits: 64})
	dir, v := t.TempDir(), randomVector(rand.New(rand.NewPCG(3, 4)), &schema, 300_000, 0)
	for pieceRows, want := range map[int64][]int64{10: {leastPiece / 8, leastPiece / 8, 300_000 - leastPiece/4}, 140_001: {140_001, 140_001, 19_998}} {
		for _, batch := range []int{999, 300_000} {
			pieces := writeParquet(t, filepath.Join(dir, fmt.Sprint(pieceRows, batch)), desc.OutputStyle{Joined: true, PieceRows: pieceRows}, &schema, &v, batch)
			if !slices.EqualFunc(pieces, want, func(piece Written, rows int64) bool { return piece.Records == rows }) {
				t.Errorf("batches of %d give %v, and not pieces of %v rows", batch, pieces, want)
			}
		}
	}
}

func TestLinesAreCutBetweenRecords(t *testing.T) {
	t.Parallel()
	records := []string{"a\n", "\n", "two\nlines\n", "\"open\n", strings.Repeat("long\n", 100_000), "z\n"}
	for _, codec := range []spec.Compression{spec.None, spec.Gzip, spec.Zstd, spec.LZ4} {
		style, rows := desc.OutputStyle{Compression: codec, Joined: true, PieceRows: 100}, RowFormat{Head: "head\n"}
		w := NewWriter(disk.FS{}, style, rows, new(meter.Meter))
		mustSucceed(t, w.Begin(filepath.Join(t.TempDir(), "piece")))
		for _, record := range records {
			mustSucceed(t, w.WriteLine([]byte(record)))
		}
		pieces, err := w.Finish()
		mustSucceed(t, err)
		left := records
		for _, slice := range cutPiece(t, style, rows, pieces[0], 1, 2, 2, 1) {
			part, err := JoinedFile{Style: style, Rows: rows, Pieces: []Written{slice}}.Save(t.Context(), disk.FS{}, slice.Path+"-joined")
			mustSucceed(t, err)
			packed, err := os.ReadFile(part.Path)
			mustSucceed(t, err)
			lines, err := newDecoder(style, bytes.NewReader(packed))
			mustSucceed(t, err)
			got, err := io.ReadAll(lines)
			if want := rows.Head + strings.Join(left[:slice.Records], ""); err != nil || string(got) != want {
				t.Errorf("with %s, got %.40q and %v; want %.40q", codec, got, err, want)
			}
			left = left[slice.Records:]
		}
	}
}
