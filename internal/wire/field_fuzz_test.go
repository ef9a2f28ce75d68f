package wire_test

import (
	"bytes"
	"encoding/csv"
	"slices"
	"testing"

	"github.com/mrt/mrt/internal/wire"
)

// FuzzFieldCutter compares both ways to cut any row, and both with encoding/csv on the rows that it takes.
func FuzzFieldCutter(f *testing.F) {
	f.Add([]byte(`a,"b,""c""",,"d"`), byte(','), uint8(2))
	f.Add([]byte("\"a\nb\"x;5\" nail;\""), byte(';'), uint8(0))
	f.Fuzz(func(t *testing.T, row []byte, separator byte, first uint8) {
		if separator == '"' {
			t.Skip()
		}
		var one, many wire.FieldCutter
		var got [][]byte
		for one.Reset(row, separator); one.More(); {
			got = append(got, one.Next())
		}
		many.Reset(row, separator)
		if inSteps := many.AppendUpTo(many.AppendUpTo(nil, int(first)), len(row)+1); !slices.EqualFunc(inSteps, got, bytes.Equal) || many.More() {
			t.Errorf("AppendUpTo gave %q, and Next %q", inSteps, got)
		}
		// The library drops CRs, and line ends around a row.
		if bytes.ContainsRune(row, '\r') || len(bytes.Trim(row, "\n")) < len(row) || separator > 0x7f {
			return
		}
		oracle := csv.NewReader(bytes.NewReader(row))
		oracle.Comma = rune(separator)
		rows, err := oracle.ReadAll()
		if err == nil && len(rows) == 1 && !slices.EqualFunc(got, rows[0], func(a []byte, b string) bool { return string(a) == b }) {
			t.Errorf("got %q, want %q", got, rows[0])
		}
	})
}
