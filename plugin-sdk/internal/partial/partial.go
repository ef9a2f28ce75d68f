// Package partial tracks where the partial aggregates of running tasks lie in memory, so that package agg can refuse to
// read them. What a partial aggregate holds depends on how the input was cut and on the memory, and no result may
// depend on those.
package partial

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/internal/wire"
)

// A Guard covers one table of aggregates. The zero value covers nothing.
type Guard struct{ current *guardedRange }

// A guardedRange is the memory of one table of aggregates. It never changes, so any goroutine may read it.
type guardedRange struct {
	first        unsafe.Pointer
	bytes, width uintptr
	typ          reflect.Type
}

var (
	changing      sync.Mutex
	guardedRanges atomic.Pointer[[]*guardedRange]
)

// Cover moves the guard to n consecutive aggregates of a type. If n is 0, the guard covers nothing.
func (g *Guard) Cover(t reflect.Type, first unsafe.Pointer, n int) {
	changing.Lock()
	defer changing.Unlock()
	var all []*guardedRange
	if before := guardedRanges.Load(); before != nil {
		all = slices.DeleteFunc(slices.Clone(*before), func(other *guardedRange) bool { return other == g.current })
	}
	g.current = nil
	if n > 0 {
		g.current = &guardedRange{first: first, bytes: uintptr(n) * t.Size(), width: t.Size(), typ: t}
		all = append(all, g.current)
	}
	guardedRanges.Store(&all)
}

var errRead = wire.Lasting(errors.New("it read an aggregate while adding to it, when that holds only some of the key's rows, and which ones depends on how the input was cut: " +
	"only add there, and read the result in a later step; for a key's first or best row, use agg.MinBy or agg.MaxBy, and to see all its rows in order, flow.Group"))

// CheckRead fails the running step if the aggregate at p is being added to.
func CheckRead(p unsafe.Pointer) {
	all := guardedRanges.Load()
	if all == nil {
		return
	}
	for _, t := range *all {
		if offset := uintptr(p) - uintptr(t.first); offset < t.bytes && isMergedByMrt(t.typ, offset%t.width) {
			RefuseRead()
		}
	}
}

// isMergedByMrt reports whether the part of a type at an offset is of package agg, and not inside a user's type that
// has its own Merge. Such a type may read its parts, since it is responsible for merging them.
func isMergedByMrt(t reflect.Type, offset uintptr) bool {
	if _, merges := tags.Merge(t); merges {
		return IsOfAgg(t)
	}
	if t.Kind() == reflect.Array {
		return isMergedByMrt(t.Elem(), offset%t.Elem().Size())
	}
	for f := range t.Fields() {
		if offset-f.Offset < f.Type.Size() {
			return isMergedByMrt(f.Type, offset-f.Offset)
		}
	}
	return false
}

// IsOfAgg reports whether a type is one of package agg.
func IsOfAgg(t reflect.Type) bool { return strings.HasSuffix(t.PkgPath(), "/mrt/plugin-sdk/agg") }

// RefuseRead fails the task whose adding function has read a partial aggregate.
func RefuseRead() { panic(call.Abort{Err: call.Blameless(errRead)}) }
