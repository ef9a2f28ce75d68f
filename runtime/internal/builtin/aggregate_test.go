package builtin_test

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/builtin"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
)

// aggregate reduces one key, between two others.
func aggregate(t *testing.T, function string, perBatch int, values ...string) (string, error) {
	t.Helper()
	in := []st.Record{{Key: "LongValueSum:before", Value: "1"}}
	for _, value := range values {
		in = append(in, st.Record{Key: function + ":a:b", Value: value})
	}
	var out []st.Record
	f := builtin.Reducer{Accumulator: builtin.Accumulator{Op: builtin.Aggregate, Final: true, Out: batches.Builder{Sink: st.Into(&out)}}}
	err := st.Feed(f.Write, append(in, st.Record{Key: "LongValueSum:", Value: "2"}), perBatch)
	if err == nil {
		err = f.Flush()
	}
	if wire.IsLasting(err) {
		return "", err
	}
	if err != nil || len(out) != 3 || out[0].Value != "1" || out[1].Key != "a:b" || out[2].Value != "2" {
		t.Fatalf("%s of %q: got %q, %v", function, values, out, err)
	}
	return out[1].Value, nil
}

func TestAggregate(t *testing.T) {
	for _, c := range []struct{ function, values, want, fault string }{
		{"LongValueSum", "+3,-1,007", "9", ""},
		{"longvaluemax", "-3,-2,-10", "-2", ""},
		{"LongValueMin", "3,2,10", "2", ""},
		{"StringValueMax", "9,10,", "9", ""},
		{"StringValueMin", "9,,10", "", ""},
		{"StringValueMax", "\U0001F600,\uFF21", "\uFF21", ""},
		{"UniqValueCount", "a,b,a,,a\t1", "4", ""},
		{"ValueHistogram", "a,b\t3,a,c\td\t6,e", "4\t1\t3\t6\t3.0\t1.8708286933869707", ""},
		{"DoubleValueSum", "0.1, 0.2 ", "0.30000000000000004", ""},
		{"DoubleValueSum", "1f,0x1p1D,.5", "3.5", ""},
		{"DoubleValueSum", "-0.0", "0.0", ""},
		{"DoubleValueSum", "9999999", "9999999.0", ""},
		{"DoubleValueSum", "9999999,1", "1.0E7", ""},
		{"DoubleValueSum", "-123456789", "-1.23456789E8", ""},
		{"DoubleValueSum", "0.001", "0.001", ""},
		{"DoubleValueSum", "0.00099", "9.9E-4", ""},
		{"DoubleValueSum", "5e-324", "4.9E-324", ""},
		{"DoubleValueSum", "1e999", "Infinity", ""},
		{"DoubleValueSum", "Infinity,-Infinity", "NaN", ""},
		{"DoubleValueSum", "inf", "", `has "inf" where it needs a number`},
		{"LongValueSum", "1 ", "", `"LongValueSum:a:b" has "1 " where`},
		{"LongValueSum", "9223372036854775807,1", "", "overflows"},
		{"ValueHistogram", "a\tb", "", `has "b" where`},
		{"Mean", "1", "", "FUNCTION is one of LongValueSum"},
	} {
		for _, perBatch := range []int{1, 2, 100} {
			got, err := aggregate(t, c.function, perBatch, strings.Split(c.values, ",")...)
			if got != c.want || (err == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(err), c.fault) {
				t.Errorf("%s of %q: got %q, %v", c.function, c.values, got, err)
			}
		}
	}
}

func TestAggregateLimitsDistinctValues(t *testing.T) {
	f, value := builtin.Reducer{Accumulator: builtin.Accumulator{Op: builtin.Aggregate, Final: true}}, strings.Repeat("x", 1<<20)
	for i := range 200 {
		if err := f.Write(st.Encode(st.Record{Key: "UniqValueCount:k", Value: strconv.Itoa(i) + value})); err != nil {
			if i != 127 || !strings.Contains(err.Error(), "128 MiB") {
				t.Errorf("value %d: %v", i, err)
			}
			return
		}
	}
	t.Error("200 MiB of values were kept")
}

func FuzzAggregate(f *testing.F) {
	for _, function := range strings.Fields("LongValueSum LongValueMin DoubleValueSum StringValueMax UniqValueCount ValueHistogram") {
		f.Add(function, "1,-20,3", 1.5e7)
	}
	f.Fuzz(func(t *testing.T, function, list string, x float64) {
		if !strings.Contains(function, ":") {
			values := strings.Split(list, ",")
			apart, _ := aggregate(t, function, 1, values...)
			if together, _ := aggregate(t, function, 100, values...); apart != together {
				t.Errorf("batches change %q to %q", together, apart)
			}
		}
		if math.IsInf(x, 0) || math.IsNaN(x) {
			return
		}
		text, err := aggregate(t, "DoubleValueSum", 1, fmt.Sprint(x))
		if back, _ := strconv.ParseFloat(text, 64); err != nil || back != x {
			t.Errorf("%v became %q, %v", x, text, err)
		}
	})
}
