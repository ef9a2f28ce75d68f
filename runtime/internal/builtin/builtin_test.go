package builtin_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/builtin"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
)

// parse reads records written as key/order/value.
func parse(text string) (records []st.Record) {
	for field := range strings.FieldsSeq(strings.NewReplacer("MAX", "9223372036854775807", "MIN", "-9223372036854775808").Replace(text)) {
		f := strings.Split(field, "/")
		records = append(records, st.Record{Key: f[0], Order: f[1], Value: f[2]})
	}
	return records
}

func TestReducer(t *testing.T) {
	t.Parallel()
	const mixed = "//4 a/x/2 a/x/-7 a/y/+3 b//007"
	for _, c := range []struct {
		op              builtin.Op
		final           bool
		in, want, fault string
	}{
		{builtin.Sum, true, mixed, "//4 a//-2 b//7", ""},
		{builtin.Sum, false, mixed, "//4 a/x/-5 a/y/3 b//7", ""},
		{builtin.Min, true, mixed, "//4 a//-7 b//7", ""},
		{builtin.Max, true, mixed, "//4 a//3 b//7", ""},
		{builtin.First, false, mixed, "//4 a/x/2 a/y/+3 b//007", ""},
		{builtin.Sum, true, "a//MAX a//MAX a//MIN a//MIN", "a//-2", ""},
		{builtin.Sum, true, "a//MIN a//-1 a//1", "a//MIN", ""},
		{builtin.Sum, false, "a//MAX a//1 a//-5", "a//MAX a//-4", ""},
		{builtin.Sum, true, "a//MAX a//1 b//-1", "", `key "a" overflows`},
		{builtin.Sum, true, "a//MIN a//MIN a//MIN a//MIN", "", `key "a" overflows`},
		{builtin.Aggregate, false, "DoubleValueSum:d//1 DoubleValueSum:d//2 LongValueMax:m/x/1 LongValueMax:m/x/2 LongValueMax:m/y/0", "DoubleValueSum:d//1 DoubleValueSum:d//2 LongValueMax:m/x/2 LongValueMax:m/y/0", ""},
		{builtin.Aggregate, false, "LongValueSum:a//MAX LongValueSum:a//1 LongValueSum:a//-5", "LongValueSum:a//MAX LongValueSum:a//-4", ""},
		{builtin.Max, true, "a//1.5", "", `key "a" has the value "1.5"`},
	} {
		for _, perBatch := range []int{1, 2, 100} {
			var got []st.Record
			f := builtin.Reducer{Accumulator: builtin.Accumulator{Op: c.op, Final: c.final, ByOrder: !c.final, Out: batches.Builder{Sink: st.Into(&got)}}}
			err := st.Feed(f.Write, parse(c.in), perBatch)
			if err == nil {
				err = f.Flush()
			}
			if c.fault == "" {
				st.Must(t, err)
				st.Equal(t, got, parse(c.want))
			} else if !wire.IsLasting(err) || !strings.Contains(err.Error(), c.fault) {
				t.Errorf("%s: got %v, want %s", c.in, err, c.fault)
			}
		}
	}
}

func TestAMalformedBatchIsRefused(t *testing.T) {
	t.Parallel()
	r := builtin.Reducer{Accumulator: builtin.Accumulator{Op: builtin.Sum}}
	if err := r.Write(st.Encode(parse("a//1 b//2")...)[:9]); !errors.Is(err, wire.ErrMalformed) {
		t.Errorf("got %v", err)
	}
}
