package cachekey

import (
	"context"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/store"
)

// A data key changes with a file's size and times. So the cache also finds a map result by its place key, which leaves
// those out. It then reads the bytes that the result was made from, to see whether they are the same.

// addPlaces indexes results by their place keys. It must load each record for that, whereas a data key is in the name
// of the result's directory.
func (x *Index) addPlaces(results []store.Stored) {
	for _, stored := range results {
		if r, err := stored.Load(); err == nil && r.Fingerprint != nil {
			x.byPlace[r.Fingerprint.Place] = append(x.byPlace[r.Fingerprint.Place], stored)
		}
	}
}

// SameBytes reports whether the task's splits still hold the bytes that the result r was made from. It reads them only
// if the candidate was found by its place key, since an equal data key shows that the files are untouched.
func (c *Candidate) SameBytes(ctx context.Context, r *desc.Result) bool {
	if !c.byPlace {
		return true
	}
	reader := input.NewReader(ctx, c.options)
	for i, split := range c.splits {
		if !reader.Holds(split, r.Fingerprint.Extents[i]) {
			return false
		}
	}
	return true
}
