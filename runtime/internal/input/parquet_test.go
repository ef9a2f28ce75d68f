package input

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	codecs "github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pqformat "github.com/parquet-go/parquet-go/format"

	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

func parquetOf[T any](t testing.TB, rows []T, options ...parquet.WriterOption) string {
	var out bytes.Buffer
	must(t, parquet.Write(&out, rows, options...))
	return out.String()
}

type line struct {
	SKU  string  `parquet:"sku"`
	Tags []int32 `parquet:"tags"`
}

type order struct {
	ID    int64            `parquet:"id"`
	Note  *string          `parquet:"Order Note"`
	Ship  *line            `parquet:"ship"`
	Lines []line           `parquet:"lines,list"`
	Sizes map[int32]string `parquet:"sizes"`
}

var orders = []order{
	{1, new("a\"\n"), &line{"s", []int32{1, 2}}, []line{{"x", nil}, {"y", []int32{3}}}, map[int32]string{7: "L"}},
	{ID: 2},
	{ID: 3, Ship: &line{}},
}

func TestParquetRows(t *testing.T) {
	for _, codec := range []codecs.Codec{&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Zstd, &parquet.Brotli, &parquet.Lz4Raw} {
		files, o := listed(t, "f", parquetOf(t, orders, parquet.Compression(codec), parquet.MaxRowsPerRowGroup(1))), desc.ReadOptions{Format: spec.Parquet}
		wantEvents(t, files, o,
			`f@0 {"id":1,"Order Note":"a\"\n","ship":{"sku":"s","tags":[1,2]},"lines":[{"sku":"x","tags":[]},{"sku":"y","tags":[3]}],"sizes":{"7":"L"}}`,
			`f@1 {"id":2,"Order Note":null,"ship":null,"lines":[],"sizes":{}}`,
			`f@2 {"id":3,"Order Note":null,"ship":{"sku":"","tags":[]},"lines":[],"sizes":{}}`)
		if _, tasks := readJob(t, files, o, 1); tasks != len(orders) {
			t.Errorf("%s: %d row groups make %d splits", codec, len(orders), tasks)
		}
	}
}

func TestParquetColumnsAndFields(t *testing.T) {
	content := parquetOf(t, orders[:2])
	wantEvents(t, listed(t, "f", content), desc.ReadOptions{Format: spec.Parquet, Columns: []string{"ship.sku", "id", "ship.size"}},
		`f@0 {"id":1,"ship":{"sku":"s"}}`, `f@1 {"id":2,"ship":null}`, `no file has "ship.size"`)
	o := desc.ReadOptions{Format: spec.Parquet, Fields: []names.Name{
		{Path: []string{"OrderNote"}, Alias: "order_note"}, {Path: []string{"SHIP", "sku"}}, {Path: []string{"ship", "tags"}}, {Path: []string{"sizes", "7"}}, {Path: []string{"other"}},
	}}
	for name, content := range map[string]string{"f": content, "f.gz": compress(t, ".gz", content), "f.zip": zipOf(t, "_a", "", "m", content)} {
		wantEvents(t, listed(t, name, content), o,
			`f...@0 {"OrderNote":"a\"\n","SHIP.sku":"s","ship.tags":[1,2],"sizes.7":"L"}`, `f...@1 {"OrderNote":null,"SHIP.sku":null,"ship.tags":null,"sizes.7":null}`)
	}
}

func TestParquetIsConsumedByItsRows(t *testing.T) {
	const rows = 400
	many := make([]order, rows)
	for i := range many {
		many[i] = order{ID: int64(i), Note: new(strings.Repeat(strconv.Itoa(i), 100))}
	}
	files := listed(t, "f", parquetOf(t, many, parquet.MaxRowsPerRowGroup(rows/2)))
	for _, columns := range [][]string{nil, {"id"}} {
		o := desc.ReadOptions{Format: spec.Parquet, Columns: columns, MaxRecord: 1 << 20}
		splits, err := Splits(t.Context(), files, 1, o)
		must(t, err)
		r, second := NewReader(t.Context(), o), splits[1]
		must(t, r.Open(second))
		var b Block
		for ok := true; ok && b.End < rows*5/8; {
			b, ok = r.NextBlock(make([]byte, 400))
		}
		if share := float64(r.Consumed()) / float64(second.Length); share < 0.24 || share > 0.35 {
			t.Errorf("with the columns %q, a quarter of the rows is %.2f of the split", columns, share)
		}
		r.Close()
	}
}

func TestParquetTypes(t *testing.T) {
	type row struct {
		Small  int32            `parquet:"small,decimal(3:9)"`
		Large  [16]byte         `parquet:"large,decimal(2:38)"`
		Day    int32            `parquet:"day,date"`
		At     time.Time        `parquet:"at,timestamp(microsecond)"`
		Old    deprecated.Int96 `parquet:"old"`
		Big    uint64           `parquet:"big"`
		Single float32          `parquet:"single"`
		Double float64          `parquet:"double"`
		Blob   []byte           `parquet:"blob"`
		ID     [16]byte         `parquet:"id,uuid"`
		Flag   bool             `parquet:"flag"`
	}
	files := listed(t, "f", parquetOf(t, []row{{
		-5, [16]byte(bytes.Repeat([]byte{0xff}, 16)), -1, time.UnixMicro(-1), deprecated.Int96{1, 0, 2_440_589}, math.MaxUint64, 0.1, math.Inf(-1), []byte("a\xff"), [16]byte{15: 1}, true,
	}}))
	wantEvents(t, files, desc.ReadOptions{Format: spec.Parquet}, `f@0 {"small":-0.005,"large":-0.01,"day":"1969-12-31","at":"1969-12-31T23:59:59.999999Z",`+
		`"old":"1970-01-02T00:00:00.000000001Z","big":18446744073709551615,"single":0.1,"double":-Infinity,"blob":"a\\xFF","id":"00000000-0000-0000-0000-000000000001","flag":true}`)
}

func TestParquetFaults(t *testing.T) {
	var rows []line
	for i := range 3000 {
		rows = append(rows, line{SKU: fmt.Sprint("sku", i)})
	}
	content, o := parquetOf(t, rows, parquet.MaxRowsPerRowGroup(1000)), desc.ReadOptions{Format: spec.Parquet}
	wantEvents(t, listed(t, "f", content[:len(content)-1]), o, "f damaged: is not Parquet, or is cut short...")
	wantEvents(t, listed(t, "f", "a,b\n"), o, "f damaged: is not Parquet...")
	wantEvents(t, listed(t, "f", strings.Replace(content, "sku1500", "skv1500", 1)), o, "f damaged: ...checksum...")
	wantEvents(t, listed(t, "f", ""), o)
	o.Memory = 16 << 10
	wantEvents(t, listed(t, "f", parquetOf(t, rows)), o, "...one page of each column...runtime.memory...")
	wantEvents(t, listed(t, "f", parquetOf(t, []line{{Tags: make([]int32, 1000)}})), desc.ReadOptions{Format: spec.Parquet, MaxRecord: 100}, "...runtime.max_record...")
}

func TestParquetTypesThatContradictEachOther(t *testing.T) {
	type row struct {
		N int64 `parquet:"n"`
	}
	content := parquetOf(t, []row{{3}})
	for name, change := range map[string]func(*pqformat.SchemaElement){
		"an integer in a double": func(e *pqformat.SchemaElement) { e.Type.V = pqformat.Double },
		"an integer in an INT96": func(e *pqformat.SchemaElement) { e.Type.V = pqformat.Int96 },
		"a string in an integer": func(e *pqformat.SchemaElement) { e.LogicalType.Value = new(pqformat.StringType) },
		"a float in an integer":  func(e *pqformat.SchemaElement) { e.LogicalType.Value = new(pqformat.Float16Type) },
		"a span in an integer":   func(e *pqformat.SchemaElement) { e.ConvertedType.V = deprecated.Interval },
		"a decimal in a double": func(e *pqformat.SchemaElement) {
			e.Type.V, e.LogicalType.Value, e.ConvertedType.V = pqformat.Double, nil, deprecated.Decimal
		},
	} {
		t.Run(name, func(t *testing.T) {
			file, err := parquet.OpenFile(strings.NewReader(content), int64(len(content)))
			must(t, err)
			change(&file.Metadata().Schema[1])
			footer, err := thrift.Marshal(new(thrift.CompactProtocol), file.Metadata())
			must(t, err)
			// The new footer follows the old one, which nothing then reads.
			changed := content + string(binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))) + "PAR1"
			wantEvents(t, listed(t, "f", changed), desc.ReadOptions{Format: spec.Parquet}, `f damaged: ...the column "n" is stored as...`)
		})
	}
}

// FuzzParquet checks that no input causes a crash, a hang or a large allocation.
func FuzzParquet(f *testing.F) {
	sound, random := parquetOf(f, orders, parquet.MaxRowsPerRowGroup(2)), rand.New(rand.NewPCG(1, 4))
	for range 200 {
		damaged := []byte(sound)
		damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		f.Add(string(damaged))
	}
	f.Fuzz(func(t *testing.T, content string) {
		events, _ := readJob(t, listed(t, "f", content), desc.ReadOptions{Format: spec.Parquet, MaxRecord: 1 << 16, Memory: 1 << 24}, 100)
		for _, event := range events {
			if place, record, _ := strings.Cut(event, " "); strings.HasPrefix(place, "f@") && checkJSON([]byte(record)) != nil {
				t.Errorf("a row is not JSON: %q", record)
			}
		}
	})
}
