package rowin

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
)

func decodeValue[T any](t *testing.T, value []byte) string {
	var row struct{ V T }
	d, err := New(reflect.TypeOf(row))
	if err != nil {
		t.Fatal(err)
	}
	r := &call.Record{Value: value}
	r.SetSource(wire.Source{Layout: &wire.Layout{Fields: d.FieldNames(), Columns: []string{"w"}}})
	if err := d.Decode(r, unsafe.Pointer(&row)); err != nil {
		return err.Error()
	}
	return fmt.Sprint(reflect.Indirect(reflect.ValueOf(row.V)))
}

func TestValuesFillFields(t *testing.T) {
	number := func(n int64) []byte { return wire.AppendWord(nil, wire.IntValue, uint64(n)) }
	text := func(kind wire.ValueKind, s string) []byte { return wire.AppendText(nil, kind, []byte(s)) }
	noon := wire.AppendTime(nil, time.Date(2026, 3, 1, 12, 0, 0, 5, time.UTC))
	for got, want := range map[*string]string{
		new(decodeValue[int8](t, number(-128))):                                                             "-128",
		new(decodeValue[int8](t, number(128))):                                                              "is 128, which is not an integer that fits int8",
		new(decodeValue[uint8](t, number(200))):                                                             "200",
		new(decodeValue[uint](t, number(-1))):                                                               "not an integer that fits uint",
		new(decodeValue[uint64](t, wire.AppendWord(nil, wire.UintValue, math.MaxUint64))):                   "18446744073709551615",
		new(decodeValue[*float64](t, number(3))):                                                            "3",
		new(decodeValue[float32](t, wire.AppendWord(nil, wire.FloatValue, math.Float64bits(math.Inf(-1))))): "-Inf",
		new(decodeValue[float64](t, text(wire.LiteralValue, "1.50"))):                                       "1.5",
		new(decodeValue[string](t, text(wire.LiteralValue, "1.50"))):                                        "1.50",
		new(decodeValue[string](t, number(3))):                                                              "not a string",
		new(decodeValue[[]byte](t, text(wire.TextValue, "\xff"))):                                           "[255]",
		new(decodeValue[[][]byte](t, text(wire.NestedValue, "[\"\xff\\n\"]"))):                              "[[255 10]]",
		new(decodeValue[time.Time](t, noon)):                                                                "2026-03-01 12:00:00.000000005 +0000 UTC",
		new(decodeValue[string](t, noon)):                                                                   "2026-03-01T12:00:00.000000005Z",
		new(decodeValue[string](t, wire.AppendWord(nil, wire.DateValue, 86400))):                            "1970-01-02",
		new(decodeValue[bool](t, []byte{byte(wire.TrueValue)})):                                             "true",
		new(decodeValue[[]int](t, []byte{byte(wire.NullValue)})):                                            "[]",
		new(decodeValue[int](t, []byte{byte(wire.NullValue)})):                                              `is null: if it may be, make it a pointer or tag it "optional"`,
		new(decodeValue[int](t, []byte{byte(wire.AbsentValue)})):                                            `columns ["w"]: if it may be, make it a pointer or tag it "optional"`,
	} {
		if !strings.HasSuffix(*got, want) {
			t.Errorf("got %s, want %s", *got, want)
		}
	}
}

func TestRawRecordAmongValues(t *testing.T) {
	var row struct {
		N   int
		Raw string `mrt:",raw"`
	}
	d, err := New(reflect.TypeOf(row))
	if err != nil {
		t.Fatal(err)
	}
	r := &call.Record{Value: slices.Concat(wire.AppendWord(nil, wire.IntValue, 1), wire.AppendText(nil, wire.NestedValue, []byte(`{"n":1,"m":2}`)))}
	r.SetSource(wire.Source{Layout: &wire.Layout{Fields: d.FieldNames()}})
	if err := d.Decode(r, unsafe.Pointer(&row)); err != nil || row.N != 1 || row.Raw != `{"n":1,"m":2}` {
		t.Errorf("got %+v, %v", row, err)
	}
}
