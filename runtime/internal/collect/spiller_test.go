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
		Merge: merge.Config{FS: files, Factor: 2, Meter: new(meter.Meter), Scratch: &merge.Scratch{Dir: t.TempDir()}},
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
