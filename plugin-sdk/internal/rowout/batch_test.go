package rowout

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/wire"
)

type touchy string

func (t touchy) MarshalText() ([]byte, error) {
	if t == "bad" {
		panic("a bad text")
	}
	return []byte(t), nil
}

type parcel struct {
	ID    int8
	Note  *string
	Inner *struct{ Sent time.Time }
	Sizes map[string][]*float32
	Marks []touchy
	Due   time.Time
}

// emitted adds rows under the keys of their notes, and returns each record as its key and its rows' JSON.
func emitted(t *testing.T, maxRecord int, rows []parcel) (records []string, failed []int) {
	e, err := New(reflect.TypeFor[parcel](), wire.RowFormat{Format: "parquet"})
	if err != nil {
		t.Fatal(err)
	}
	b := e.NewBatch(maxRecord, func(key, _, value []byte) {
		vectors, err := column.Decode(nil, value)
		if err != nil || vectors[0].Len > 1 && len(key)+len(value) > maxRecord {
			t.Fatalf("a record has %d bytes: %v", len(value), err)
		}
		text := slices.Clone(key)
		for row := range vectors[0].Len {
			text = e.Schema.AppendJSON(append(text, ' '), &vectors[0], row, 0)
		}
		records = append(records, string(text))
	})
	for i := range rows {
		func() {
			defer func() {
				if recover() != nil {
					failed = append(failed, i)
				}
			}()
			b.Add([]byte{'a' + byte(rows[i].ID%2)}, unsafe.Pointer(&rows[i]))
		}()
	}
	b.Flush()
	return records, failed
}

func TestABatchGoesOnWithoutTheRowsThatFail(t *testing.T) {
	moment := time.Unix(1, 5000)
	full := parcel{2, new("a"), &struct{ Sent time.Time }{moment}, map[string][]*float32{"z": {nil, new(float32(0.1))}, "y": nil}, []touchy{"m"}, moment}
	badText, badTime := full, parcel{Due: time.Unix(1<<60, 0)}
	badText.Marks = []touchy{"fine", "bad"}
	records, failed := emitted(t, 1<<20, []parcel{badText, {ID: 1, Due: moment}, badTime, full, badText, {ID: 3, Note: new(""), Due: moment}, {Note: new("a\xff")}})
	const at = `"1970-01-01T00:00:01.000005Z"`
	want := []string{
		`b {"id":1,"note":null,"inner":null,"sizes":{},"marks":[],"due":` + at + `} {"id":3,"note":"","inner":null,"sizes":{},"marks":[],"due":` + at + `}`,
		`a {"id":2,"note":"a","inner":{"sent":` + at + `},"sizes":{"y":[],"z":[null,0.1]},"marks":["m"],"due":` + at + `}`,
	}
	slices.Sort(records)
	slices.Sort(want)
	if !slices.Equal(records, want) || !slices.Equal(failed, []int{0, 2, 4, 6}) {
		t.Errorf("the rows %v failed, and the others are\n%s", failed, strings.Join(records, "\n"))
	}
}

func TestOnlyASingleRowPassesTheLongestRecord(t *testing.T) {
	var rows []parcel
	for i := range 60 {
		rows = append(rows, parcel{ID: int8(2 * i), Note: new(strings.Repeat("x", i%7/6*i*60))})
	}
	records, _ := emitted(t, 3000, rows)
	rest := strings.Join(records, "")
	for _, row := range rows {
		var found bool
		if _, rest, found = strings.Cut(rest, fmt.Sprintf(`{"id":%d,"note":%q`, row.ID, *row.Note)); !found {
			t.Fatalf("the row %d is missing, or out of its order", row.ID)
		}
	}
	if len(records) >= len(rows)/2 {
		t.Errorf("%d rows made %d records", len(rows), len(records))
	}
}
