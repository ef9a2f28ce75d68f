package collect

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
)

func TestACombinerThatGoesOnAfterAFailedSpillKeepsFailing(t *testing.T) {
	t.Parallel()
	files := disk.FS{Fault: func(op, _ string) error {
		if op == "write" {
			return syscall.EFBIG
		}
		return nil
	}}
	c := New(t.Context(), Config{
		Memory: make([]byte, 4<<20), SortBuffer: 4 << 20, SpillPercent: 0.98, Partitions: 2, Partitioner: ByHash(2), Combiner: &joiner{},
		Merge: merge.Config{FS: files, Factor: 2, Meter: new(meter.Meter), Temp: &merge.TempDir{Dir: t.TempDir()}},
	})
	defer c.Close()
	c.arrange(nil)
	failed := false
	for i := range 200_000 {
		err := c.spiller.add(wire.Append(nil, fmt.Append(nil, "a long shared prefix ", i*7919%100_003), nil, nil))
		if failed && err == nil {
			t.Fatalf("record %d was taken after the failure", i)
		}
		failed = err != nil
	}
	if _, _, err := c.Finish(t.TempDir() + "/run"); !errors.Is(err, syscall.EFBIG) {
		t.Errorf("error = %v, want the spill's", err)
	}
}

func TestOnlyAnOptionalBuiltinIsLeftOutOnceFewKeysRepeat(t *testing.T) {
	records := make([]st.Record, 200_000)
	for i := range records {
		records[i] = st.Record{Key: fmt.Sprint(i * 7919 % 190_001), Value: "2"}
	}
	for _, optional := range []bool{false, true} {
		config := summing.config(t, 24<<20, 4)
		config.Optional = optional
		var used *Collector
		summing.check(t, config, records, 1000, func(c *Collector) { used = c })
		if reduced := used.spiller.reducer.In; reduced == 0 || (reduced < 150_000) != optional {
			t.Errorf("optional: %v; the builtin saw %d of %d records", optional, reduced, len(records))
		}
	}
}
