package cachekey

import (
	"context"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/store"
)

// A data key changes with a file's size and times. A cache also finds a map result by its place, which does not,
// and then reads the bytes that it was made from to see whether they are the same.

// addPlaces lists the results that say what they read. That takes their records, where a data key is in a directory's name.
func (x *Index) addPlaces(results []store.Stored) {
	for _, stored := range results {
		if r, err := stored.Load(); err == nil && r.Reading != nil {
			x.byPlace[r.Reading.Place] = append(x.byPlace[r.Reading.Place], stored)
		}
	}
}

// SameBytes reports whether the task's splits still hold what the candidate's record was made from. It reads them, unless their files are untouched.
func (c *Candidate) SameBytes(ctx context.Context, r *desc.Result) bool {
	if !c.byPlace {
		return true
	}
	reader := input.NewReader(ctx, c.options)
	for i, split := range c.splits {
		if !reader.Holds(split, r.Reading.Extents[i]) {
			return false
		}
	}
	return true
}
