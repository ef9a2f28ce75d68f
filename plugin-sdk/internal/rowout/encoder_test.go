package rowout_test

import (
	"encoding/json"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/shopspring/decimal"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/internal/rowout"
)

// write returns a row's line, or why its type is refused.
func write[T any](format string, row T) string {
	e, err := rowout.New(reflect.TypeFor[T](), wire.RowFormat{Format: format, Separator: ","})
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

type halfHidden struct {
	K string
	v int
}

type tally struct{ N, rest int }

func (t *tally) Merge(other *tally) { t.N, t.rest = t.N+other.N, t.rest+other.rest }

func TestAKeyedRowLosesNoField(t *testing.T) {
	type sums struct {
		N   agg.Count
		sum agg.Sum[int64]
	}
	for _, c := range []struct{ got, field string }{
		{write("csv", flow.Keyed[halfHidden, agg.Count]{}), "v"},
		{write("jsonl", flow.Keyed[*halfHidden, agg.Count]{}), "v"},
		{write("text", flow.Keyed[flow.Descending[halfHidden], agg.Count]{}), "v"},
		{write("csv", flow.Keyed[string, sums]{Value: sums{sum: agg.Sum[int64]{}}}), "sum"},
		{write("csv", flow.Keyed[string, tally]{}), "rest"},
	} {
		if !strings.HasPrefix(c.got, "field "+c.field+" of ") || !strings.Contains(c.got, "capital, or tag it `mrt:\"-\"`") {
			t.Errorf("got %q, want a refusal of the field %s", c.got, c.field)
		}
	}
}

func TestWhatMayHaveUnexportedFields(t *testing.T) {
	type key struct {
		Day   time.Time `mrt:",layout=2006"`
		shard int       `mrt:"-"`
	}
	type figures struct {
		agg.Count
		Best agg.MaxBy[int, halfHidden]
	}
	row := flow.Keyed[key, figures]{Key: key{shard: 1}}
	row.Value.Add(2)
	row.Value.Best.Add(1, halfHidden{"a", 1})
	if got, want := write("csv", row), "0001,2,a"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := write("csv", halfHidden{"a", 1}); got != "a" {
		t.Errorf("a plain row is %q", got)
	}
}

func TestARevealingEncoderWritesUnexportedFields(t *testing.T) {
	type inner struct{ depth int }
	type row struct {
		Name    string
		userID  int
		when    time.Time
		nested  *inner
		skipped string `mrt:"-"`
		next    func()
	}
	e, err := rowout.NewWithUnexported(reflect.TypeFor[row](), wire.RowFormat{Format: "jsonl"})
	if err != nil {
		t.Fatal(err)
	}
	r := row{"a", 7, time.Unix(0, 0).UTC(), &inner{2}, "no", func() {}}
	if got, want := string(e.Append(nil, unsafe.Pointer(&r))), `{"name":"a","user_id":7,"when":"1970-01-01T00:00:00Z","nested":{"depth":2}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARefusalOfParquetNamesTheField(t *testing.T) {
	type price struct {
		Net   decimal.Decimal
		Gross decimal.Decimal `mrt:"gross,digits=15,scale=2"`
	}
	type order struct {
		ID    int
		Tags  []string
		Price *price
	}
	e, err := rowout.New(reflect.TypeFor[order](), wire.RowFormat{Format: "parquet"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		const want = `field "price.gross": 0.30000000000000004 does not fit a column of 15 digits`
		if err := call.Recovered(recover()); !strings.HasPrefix(err.Error(), want) || !wire.IsLasting(err) {
			t.Errorf("got %v, want %s", err, want)
		}
	}()
	batch := e.NewBatch(1<<20, nil)
	for _, p := range []*price{nil, {}, {Gross: decimal.RequireFromString("0.30000000000000004")}} {
		batch.Add(nil, unsafe.Pointer(&order{Price: p}))
	}
}
