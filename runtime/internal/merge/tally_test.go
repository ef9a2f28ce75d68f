package merge_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/merge"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
)

func TestTally(t *testing.T) {
	t.Parallel()
	var records []st.Record
	for i, n := range []int{6, 1, 3, 8, 2, 3, 1, 9} {
		records = append(records, slices.Repeat([]st.Record{{Key: strings.Repeat("k", i), Value: strings.Repeat("v", 7-i)}}, n)...)
	}
	for _, perBatch := range []int{1, 4, 100} {
		var tally merge.Tally
		st.Must(t, st.Feed(tally.Write, records, perBatch))
		tally.Finish()
		want := []desc.KeyVolume{
			{Key: "kkkkkkk", Records: 9, Bytes: 90}, {Key: "kkk", Records: 8, Bytes: 80}, {Records: 6, Bytes: 60},
			{Key: "kk", Records: 3, Bytes: 30}, {Key: "kkkkk", Records: 3, Bytes: 30},
		}
		if tally.Records != 33 || tally.Groups != 8 || tally.Bytes != 330 || !slices.Equal(tally.Heaviest, want) {
			t.Errorf("%d records a batch: got %+v", perBatch, tally)
		}
	}
}

func TestMalformedBatchesAreRefused(t *testing.T) {
	t.Parallel()
	bad := st.Encode(st.Record{Key: "a", Value: "1"}, st.Record{Key: "b", Value: "2"})[:9]
	for i, err := range []error{new(merge.Tally).Write(bad), merge.Sorted([]merge.Source{sourceOf(bad)}, new(batches.Builder))} {
		if !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("%d: got %v", i, err)
		}
	}
}
