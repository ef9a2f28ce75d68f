package merge

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/spec"
)

// A Fold is a builtin in the form that hot loops switch on.
type Fold uint8

// The folds.
const (
	NoFold Fold = iota
	Sum
	Min
	Max
	First
	Aggregate
)

var folds = map[spec.Builtin]Fold{spec.Sum: Sum, spec.Min: Min, spec.Max: Max, spec.First: First, spec.Aggregate: Aggregate}

// FoldOf returns a builtin's fold.
func FoldOf(b spec.Builtin) Fold { return folds[b] }

// Apply folds n into total. A sum wraps around, and carry says in which direction it did.
func (f Fold) Apply(total, n int64) (result int64, carry int) {
	switch f {
	case Min:
		return min(total, n), 0
	case Max:
		return max(total, n), 0
	}
	if result = total + n; (total^result)&(n^result) < 0 {
		carry = int(n>>63) | 1
	}
	return result, carry
}

// A ValueError says that a builtin cannot fold a key's values. Another attempt would fail alike.
type ValueError struct{ message string }

func (e *ValueError) Error() string { return e.message }

// NotInteger is the error for a value that sum, min or max cannot read.
func NotInteger(key, value []byte) error {
	return &ValueError{fmt.Sprintf("the builtin needs 64-bit decimal integers, and key %.80q has the value %.80q: emit with EmitInt, or use a plugin", key, value)}
}

// A Folder runs a builtin over sorted batches.
//
// Whether a sum fits is decided on the key's whole total. So that this does not depend on
// where the spills fell, a Folder that is not Final emits a partial sum that cannot grow.
type Folder struct {
	Fold    Fold
	ByOrder bool // a combiner's groups are of equal key and order
	Final   bool
	Out     batches.Builder
	In      int64
	Emitted int64

	open       bool
	key, order []byte // point into the batch, or into kept between batches
	kept       []byte
	total      int64
	carry      int
	aggregator aggregator // of the open group, under Aggregate
}

// Write folds a batch.
func (f *Folder) Write(batch []byte) error {
	for at := 0; at < len(batch); f.In++ {
		s := wire.Cut(batch, at)
		if !s.Valid() {
			return wire.ErrMalformed
		}
		key, order, value := s.Fields(batch)
		if at = s.End; !f.ByOrder {
			order = nil
		}
		same := f.open && bytes.Equal(key, f.key) && (len(order)|len(f.order) == 0 || bytes.Equal(order, f.order))
		if f.Fold == First {
			if !same {
				f.open, f.key, f.order = true, key, order
				f.Emitted++
				if err := f.Out.Append(key, order, value); err != nil {
					return err
				}
			}
			continue
		}
		if f.Fold == Aggregate {
			if err := f.aggregate(same, key, order, value); err != nil {
				return err
			}
			continue
		}
		n, ok := wire.ParseInt(value)
		if !ok {
			return NotInteger(key, value)
		}
		if same {
			if total, carry := f.Fold.Apply(f.total, n); carry == 0 || f.Final {
				f.total, f.carry = total, f.carry+carry
				continue
			}
		}
		if err := f.emitTotal(); err != nil {
			return err
		}
		f.open, f.key, f.order, f.total = true, key, order, n
	}
	f.kept = append(append(f.kept[:0], f.key...), f.order...)
	f.key, f.order = f.kept[:len(f.key)], f.kept[len(f.key):]
	return nil
}

func (f *Folder) emitTotal() error {
	if !f.open || f.Fold == First {
		return nil
	}
	if f.Fold == Aggregate {
		return f.emitAggregate()
	}
	if f.carry != 0 {
		return &ValueError{fmt.Sprintf("the sum for key %.80q overflows 64 bits: emit smaller numbers, or add them in a plugin", f.key)}
	}
	f.Emitted++
	var digits [20]byte
	return f.Out.Append(f.key, f.order, strconv.AppendInt(digits[:0], f.total, 10))
}

// Flush ends the last group.
func (f *Folder) Flush() error {
	err := f.emitTotal()
	if f.open = false; err != nil {
		return err
	}
	return f.Out.Flush()
}
