package merge_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/merge"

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

// feed spoils each batch after the call, as a merge does.
func feed(sink batches.Sink, records []st.Record, perBatch int) error {
	for chunk := range slices.Chunk(records, perBatch) {
		batch := st.Encode(chunk...)
		if err := sink(batch); err != nil {
			return err
		}
		clear(batch)
	}
	return nil
}

func TestFolder(t *testing.T) {
	const mixed = "//4 a/x/2 a/x/-7 a/y/+3 b//007"
	for _, c := range []struct {
		fold            merge.Fold
		final           bool
		in, want, fault string
	}{
		{merge.Sum, true, mixed, "//4 a//-2 b//7", ""},
		{merge.Sum, false, mixed, "//4 a/x/-5 a/y/3 b//7", ""},
		{merge.Min, true, mixed, "//4 a//-7 b//7", ""},
		{merge.Max, true, mixed, "//4 a//3 b//7", ""},
		{merge.First, false, mixed, "//4 a/x/2 a/y/+3 b//007", ""},
		{merge.Sum, true, "a//MAX a//MAX a//MIN a//MIN", "a//-2", ""},
		{merge.Sum, true, "a//MIN a//-1 a//1", "a//MIN", ""},
		{merge.Sum, false, "a//MAX a//1 a//-5", "a//MAX a//-4", ""},
		{merge.Sum, true, "a//MAX a//1 b//-1", "", `key "a" overflows`},
		{merge.Sum, true, "a//MIN a//MIN a//MIN a//MIN", "", `key "a" overflows`},
		{merge.Aggregate, false, "DoubleValueSum:d//1 DoubleValueSum:d//2 LongValueMax:m/x/1 LongValueMax:m/x/2 LongValueMax:m/y/0", "DoubleValueSum:d//1 DoubleValueSum:d//2 LongValueMax:m/x/2 LongValueMax:m/y/0", ""},
		{merge.Aggregate, false, "LongValueSum:a//MAX LongValueSum:a//1 LongValueSum:a//-5", "LongValueSum:a//MAX LongValueSum:a//-4", ""},
		{merge.Max, true, "a//1.5", "", `key "a" has the value "1.5"`},
	} {
		for _, perBatch := range []int{1, 2, 100} {
			var got []st.Record
			f := merge.Folder{Fold: c.fold, Final: c.final, ByOrder: !c.final, Out: batches.Builder{Sink: st.Into(&got)}}
			err := feed(f.Write, parse(c.in), perBatch)
			if err == nil {
				err = f.Flush()
			}
			if c.fault == "" {
				st.Must(t, err)
				st.Equal(t, got, parse(c.want))
			} else if _, ok := errors.AsType[*merge.ValueError](err); !ok || !strings.Contains(err.Error(), c.fault) {
				t.Errorf("%s: got %v, want %s", c.in, err, c.fault)
			}
		}
	}
}

func TestTally(t *testing.T) {
	var records []st.Record
	for i, n := range []int{6, 1, 3, 8, 2, 3, 1, 9} {
		records = append(records, slices.Repeat([]st.Record{{Key: strings.Repeat("k", i), Value: strings.Repeat("v", 7-i)}}, n)...)
	}
	for _, perBatch := range []int{1, 4, 100} {
		var tally merge.Tally
		st.Must(t, feed(tally.Write, records, perBatch))
		tally.Finish()
		want := []desc.Weight{
			{Key: "kkkkkkk", Records: 9, Bytes: 90}, {Key: "kkk", Records: 8, Bytes: 80}, {Records: 6, Bytes: 60},
			{Key: "kk", Records: 3, Bytes: 30}, {Key: "kkkkk", Records: 3, Bytes: 30},
		}
		if tally.Records != 33 || tally.Groups != 8 || tally.Bytes != 330 || !slices.Equal(tally.Heaviest, want) {
			t.Errorf("%d records a batch: got %+v", perBatch, tally)
		}
	}
}

func TestMalformedBatchesAreRefused(t *testing.T) {
	bad := st.Encode(parse("a//1 b//2")...)[:9]
	folder := merge.Folder{Fold: merge.Sum}
	for i, err := range []error{folder.Write(bad), new(merge.Tally).Write(bad), merge.Sorted([]merge.Source{sourceOf(bad)}, new(batches.Builder))} {
		if !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("%d: got %v", i, err)
		}
	}
}
