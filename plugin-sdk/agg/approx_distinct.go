package agg

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/axiomhq/hyperloglog"
	"github.com/dgryski/go-metro"

	"github.com/mrt/mrt/plugin-sdk/internal/partial"
)

const exactHashes = 1024

// ApproxDistinct estimates the number of different values with a HyperLogLog, which takes at most 16 KiB for each key.
// Its standard error is 0.8%, and up to 1,024 values are counted exactly. The estimate never exceeds the number of
// values that were added.
type ApproxDistinct struct {
	// The library's own sparse form is not used, since the moment at which it turns dense depends on the order of the
	// values.
	hashes []uint64 // sorted; nil once there is a sketch
	sketch *hyperloglog.Sketch
	added  int64
}

// Add adds a string.
func (d *ApproxDistinct) Add(v string) {
	d.added++
	d.addHash(metro.Hash64Str(v, 0))
}

// AddInt adds a number, which differs from every string.
func (d *ApproxDistinct) AddInt(v int64) {
	var b [8]byte
	binary.LittleEndian.PutUint64(b[:], uint64(v))
	d.added++
	d.addHash(metro.Hash64(b[:], 1))
}

func (d *ApproxDistinct) addHash(hash uint64) {
	if d.sketch == nil {
		at, known := slices.BinarySearch(d.hashes, hash)
		if known {
			return
		}
		if len(d.hashes) < exactHashes {
			d.hashes = slices.Insert(d.hashes, at, hash)
			return
		}
	}
	d.sketched().InsertHash(hash)
}

func (d *ApproxDistinct) sketched() *hyperloglog.Sketch {
	if d.sketch == nil {
		d.sketch = hyperloglog.NewNoSparse()
		for _, hash := range d.hashes {
			d.sketch.InsertHash(hash)
		}
		d.hashes = nil
	}
	return d.sketch
}

// Merge adds other's values.
func (d *ApproxDistinct) Merge(other *ApproxDistinct) {
	d.added += other.added
	for _, hash := range other.hashes {
		d.addHash(hash)
	}
	if other.sketch != nil {
		_ = d.sketched().Merge(other.sketch) // it fails only if the precisions differ
	}
}

// Value returns the estimated number of different values.
func (d *ApproxDistinct) Value() int64 {
	partial.CheckRead(unsafe.Pointer(d))
	if d.sketch == nil {
		return int64(len(d.hashes))
	}
	return min(int64(max(d.sketch.Estimate(), exactHashes+1)), d.added)
}
