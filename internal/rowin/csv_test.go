package rowin

import (
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
)

// readCell reads a row whose second cell is text, into a field with a tag.
func readCell[T any](t *testing.T, tag, text string) (T, error) {
	t.Helper()
	b := binderOf(t, reflect.StructOf([]reflect.StructField{{Name: "V", Type: reflect.TypeFor[T](), Tag: reflect.StructTag(fmt.Sprintf("mrt:%q", tag))}}))
	rows, errs := bind[T](b, wire.Source{Table: &wire.CSVLayout{Separator: ';', Columns: []string{"k", "v"}}}, wire.Text, []byte("k;"+text+"\n"))
	return rows[0], errs[0]
}

func wantCell[T any](t *testing.T, tag, text string, want T) {
	t.Helper()
	if got, err := readCell[T](t, tag, text); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
	}
}

func wantBadCell[T any](t *testing.T, tag, text, want string) {
	t.Helper()
	if got, err := readCell[T](t, tag, text); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%q: got %v, %v; want the error %q", text, got, err, want)
	}
}

func TestAZoneNeedsAKnownOffset(t *testing.T) {
	for _, c := range []struct{ layout, zone, want string }{
		{"MST", "UTC", "12:00"},
		{"MST", "GMT", "12:00"},
		{"MST", "+0000", "12:00"},
		{"MST", "GMT+3", "09:00"},
		{"MST", "-03", "15:00"},
		{"-0700 MST", "-0800 PST", "20:00"},
		{"Z07:00 MST", "+00:00 WET", "12:00"},
	} {
		got, err := readCell[time.Time](t, "v,layout=2006-01-02 15:04 "+c.layout, "2026-03-01 12:00 "+c.zone)
		if err != nil || got.UTC().Format("15:04") != c.want {
			t.Errorf("%s: got %v, %v; want %s in UTC", c.zone, got, err, c.want)
		}
	}
	wantBadCell[time.Time](t, "v,layout=2006-01-02 15:04 MST", "2026-03-01 12:00 PST", "not a time with a known offset: PST")
}

func TestTheDefaultLayoutSuggestsAnother(t *testing.T) {
	wantCell(t, "v", "2026-03-01T12:00:00Z", time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))
	wantBadCell[time.Time](t, "v", "01/03/2026 12:00", "tag with layout=")
}

func TestFloatsAreDecimal(t *testing.T) {
	for text, want := range map[string]float64{"1e3": 1000, " +1.5 ": 1.5, "-1234567.125": -1234567.125, "7": 7} {
		wantCell(t, "v", text, want)
		wantCell(t, "v", text, float32(want))
	}
	for _, text := range []string{"0x1p4", "-0X1P4", "1_000", "1.0_1", "1e1_0"} {
		wantBadCell[float64](t, "v", text, "not a number")
		wantBadCell[float32](t, "v", text, "not a number")
	}
}

func TestABlankCellLeavesAPointerNil(t *testing.T) {
	wantCell[*int](t, "v", "  ", nil)
	wantCell[*float64](t, "v", " ", nil)
	wantCell[*bool](t, "v", " ", nil)
	wantCell[*time.Time](t, "v", " ", nil)
	wantCell[*string](t, "v", "", nil)
	wantCell(t, "v", " 0 ", new(0))
	wantCell(t, "v", "  ", new("  "))
	wantCell(t, "v", " a ", " a ")
}

func wantTwoReadings[T any](t *testing.T, tag, text string) {
	t.Helper()
	if _, err := readCell[T](t, tag, text); !call.IsBlameless(err) || !strings.Contains(err.Error(), "input.decimal") {
		t.Errorf("%s into %T: got %v, want advice on input.decimal that no record is skipped for", text, *new(T), err)
	}
}

func TestANumberWithTwoReadingsIsNotTheRecordsFault(t *testing.T) {
	wantTwoReadings[int](t, "v", "12.000")
	wantTwoReadings[*uint16](t, "v", "1,250")
	wantTwoReadings[big.Int](t, "v", "12.000")
	wantTwoReadings[float64](t, "v", "1,250")
	wantTwoReadings[decimal.Decimal](t, "v", "1,250")
	wantTwoReadings[[]int](t, "v", `["12.000"]`)
	wantTwoReadings[map[string]float64](t, "v", `{"a":"1,250"}`)
	wantTwoReadings[time.Time](t, "v,layout=unix", "1,250")
	wantTwoReadings[time.Duration](t, "v,unit=ms", "1,250")
	if _, err := readCell[int](t, "v", "1,2,3"); err == nil || call.IsBlameless(err) {
		t.Errorf("got %v, want a bad record", err)
	}
}
