// Package builtin holds the combiners and reducers that run in the host: sum, min, max, first and aggregate.
package builtin

import (
	"fmt"
	"strconv"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/spec"
)

// An Op is a builtin in the form that hot loops switch on.
type Op uint8

// The builtins.
const (
	None Op = iota
	Sum
	Min
	Max
	First
	Aggregate
)

var ops = map[spec.Builtin]Op{spec.Sum: Sum, spec.Min: Min, spec.Max: Max, spec.First: First, spec.Aggregate: Aggregate}

// Of returns the builtin that a spec names.
func Of(b spec.Builtin) Op { return ops[b] }

// apply folds n into total. A sum wraps around on overflow, and carry is then 1 or -1 for the direction.
func (op Op) apply(total, n int64) (result int64, carry int) {
	switch op {
	case Min:
		return min(total, n), 0
	case Max:
		return max(total, n), 0
	}
	result = total + n
	if (total^result)&(n^result) < 0 {
		carry = int(n>>63) | 1
	}
	return result, carry
}

// An Accumulator runs sum, min, max or first. Its caller finds each record's group, by sorting or
// by hashing, and keeps a total for it.
//
// Whether a sum overflows is decided on the key's whole total, so that it does not depend on where the spills fell. An Accumulator
// that is not Final therefore emits a partial sum that is about to overflow, and starts another.
type Accumulator struct {
	Op      Op
	ByOrder bool // a combiner's groups are of equal key and order; a reducer drops the order
	Final   bool // it gets all of a group's records, one group after another
	Out     batches.Builder
	Emitted int64

	carry int // how often the open group's total has wrapped around, if Final
}

// Add folds an encoded record, whose value begins at record[value], into its group's total. The flag
// first says that the record begins the group.
func (a *Accumulator) Add(total *int64, first bool, record []byte, value int) error {
	if a.Op == First {
		if first {
			return a.pass(record)
		}
		return nil
	}
	n, ok := wire.ParseInt(record[value:])
	if !ok {
		return notInteger(record)
	}
	if first {
		*total = n
		return nil
	}
	result, carry := a.Op.apply(*total, n)
	if carry != 0 && !a.Final {
		return a.startOver(total, n, record)
	}
	*total, a.carry = result, a.carry+carry
	return nil
}

// Emit ends a group.
func (a *Accumulator) Emit(total int64, key, order []byte) error {
	if a.Op == First {
		return nil // Add has passed on its record
	}
	if a.carry != 0 {
		return wire.Lasting(fmt.Errorf("the sum for key %.80q overflows 64 bits: emit smaller numbers, or add them in a plugin", key))
	}
	a.Emitted++
	var digits [20]byte
	return a.Out.Append(key, order, strconv.AppendInt(digits[:0], total, 10))
}

// startOver emits a partial sum, and begins the next with n.
func (a *Accumulator) startOver(total *int64, n int64, record []byte) error {
	key, order, _ := a.fields(record)
	partial := *total
	*total = n
	return a.Emit(partial, key, order)
}

// pass emits a record with its value as it is.
func (a *Accumulator) pass(record []byte) error {
	a.Emitted++
	if a.ByOrder {
		return a.Out.Add(record)
	}
	return a.Out.Append(a.fields(record))
}

func (a *Accumulator) fields(record []byte) (key, order, value []byte) {
	key, order, value = wire.Cut(record, 0).Fields(record)
	if !a.ByOrder {
		order = nil
	}
	return key, order, value
}

func notInteger(record []byte) error {
	key, _, value := wire.Cut(record, 0).Fields(record)
	return wire.Lasting(fmt.Errorf("the builtin needs 64-bit decimal integers, and key %.80q has the value %.80q: emit with EmitInt, or use a plugin", key, value))
}
