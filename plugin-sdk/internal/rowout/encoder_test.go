package rowout

import (
	"encoding/json"
	"log/slog"
	"reflect"
	"testing"
	"unsafe"
)

// write returns a row's line, or why its type is refused.
func write[T any](format string, row T) string {
	e, err := New(reflect.TypeFor[T](), format, ",")
	if err != nil {
		return err.Error()
	}
	return string(e.Append(nil, unsafe.Pointer(&row)))
}

func TestTheOptionStringQuotesOnlyJSON(t *testing.T) {
	row := struct {
		I     int64      `json:"i,string"`
		F     *float64   `json:"f,string" mrt:"f,string"`
		None  *bool      `json:"none,string"`
		S     string     `json:"s,string"`
		Level slog.Level `json:"level,string"`
	}{I: 7, F: new(1.5), S: "null"}
	want, err := json.Marshal(row)
	if got := write("jsonl", row); err != nil || got != string(want) {
		t.Errorf("got %s, want %s, %v", got, want, err)
	}
	if got, want := write("csv", row), "7,1.5,,null,INFO"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
