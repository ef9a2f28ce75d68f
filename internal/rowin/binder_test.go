package rowin

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/wire"
)

// bind fills rows from one block, and returns them with the error of each that was dropped.
func bind[T any](b *Binder, source wire.Source, form wire.BlockForm, content []byte) (rows []T, errs []error) {
	var c block.Cutter
	c.Reset(&source, wire.Block{Form: form}, content, 0)
	for records := c.Next(100); records != nil; records = c.Next(100) {
		filled, dropped := make([]T, len(records)), make([]error, len(records))
		for _, d := range b.Fill(&c, records, unsafe.Pointer(&filled[0]), new(wire.Position)) {
			dropped[slices.IndexFunc(records, func(r block.Record) bool { return r.Position == d.Position })] = d.Err
		}
		rows, errs = append(rows, filled...), append(errs, dropped...)
	}
	return rows, errs
}

func binderOf(t testing.TB, row reflect.Type) *Binder {
	b, err := New(row)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

type touchy string

func (v *touchy) UnmarshalText(text []byte) error {
	if string(text) == "panic" {
		panic("no")
	}
	*v = touchy(text)
	clear(text) // as user code may
	return nil
}

func TestBadRecordsDropOutOfTheBatch(t *testing.T) {
	type row struct {
		Name   touchy
		Count  int
		Line   string `mrt:",raw"`
		File   string `mrt:",file"`
		Offset int64  `mrt:",offset"`
	}
	text := "a,1\r\n\"b,\"\"\n\",\"2\"\n\n , \nc,x\rpanic,4\nd,5,6\ne,7\n"
	source := wire.Source{File: []byte("in"), Table: &wire.CSVLayout{Separator: ',', Columns: []string{"name", "count"}, Fields: 2, MostFields: 2}}
	rows, errs := bind[row](binderOf(t, reflect.TypeFor[row]()), source, wire.Text, []byte(text))
	want := []string{
		`{a 1 a,1 in 0}`, "{b,\"\n 2 \"b,\"\"\n\",\"2\" in 5}", `field Count ("count") is "x", which is not an integer`, "panic: no", "has 3 fields", `{e 7 e,7 in 40}`,
	}
	if len(rows) != len(want) {
		t.Fatalf("got %v, %v", rows, errs)
	}
	for i := range want {
		got := fmt.Sprint(rows[i])
		if errs[i] != nil {
			got = errs[i].Error()
		}
		if !strings.Contains(got, want[i]) {
			t.Errorf("record %d: got %q, want %q", i, got, want[i])
		}
	}
}
