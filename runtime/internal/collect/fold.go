package collect

import (
	"strconv"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/merge"
)

// A front stands before the sort buffer, and combines records by hashing so that fewer are sorted.
type front interface {
	// take takes a prefix of the probes, all of them unless it is full.
	take(probes []probe, batch []byte) (int, error)
	// flush passes on all that it holds. The table is emptied afterwards.
	flush() error
}

// A folder is the front for a builtin, which it applies on insertion.
type folder struct {
	*table
	fold merge.Fold
	out  *batches.Builder
}

func (f *folder) take(probes []probe, batch []byte) (int, error) {
	for i := 0; i < len(probes); i++ {
		if f.fold == merge.Sum {
			if i += addDigits(f.slots, probes[i:], batch); i == len(probes) {
				break
			}
		}
		p := &probes[i]
		s, isNew := f.find(p, batch)
		if s == nil {
			return i, nil
		}
		if err := f.apply(s, isNew, p, batch); err != nil {
			return 0, err
		}
	}
	return len(probes), nil
}

// addDigits is the commonest case, counting, as a loop without calls: it takes probes for as long
// as they add one digit to a short key that the table has.
func addDigits(slots []slot, probes []probe, batch []byte) int {
	for i := range probes {
		p := &probes[i]
		if p.limit-p.value != 1 || p.c == longName {
			return i
		}
		at := int(p.home)
		s := &slots[at]
		for (s.a^p.a)|(s.b^p.b)|(s.c^p.c) != 0 {
			if s.c == 0 {
				return i
			}
			at = (at + 1) & (len(slots) - 1)
			s = &slots[at]
		}
		digit := batch[p.value] - '0'
		sum := s.value + int64(digit)
		if digit > 9 || sum < s.value {
			return i
		}
		s.value = sum
	}
	return len(probes)
}

func (f *folder) apply(s *slot, isNew bool, p *probe, batch []byte) error {
	if f.fold == merge.First {
		if isNew {
			return f.out.Add(batch[p.at:p.limit])
		}
		return nil
	}
	n, ok := wire.ParseInt(batch[p.value:p.limit])
	if !ok {
		key, _ := f.key(s)
		return merge.NotInteger(key, batch[p.value:p.limit])
	}
	if !isNew {
		total, carry := f.fold.Apply(s.value, n)
		if carry == 0 {
			n = total
		} else if err := f.emit(s); err != nil { // see merge.Folder
			return err
		}
	}
	s.value = n
	return nil
}

func (f *folder) emit(s *slot) error {
	var digits [20]byte
	key, order := f.key(s)
	return f.out.Append(key, order, strconv.AppendInt(digits[:0], s.value, 10))
}

func (f *folder) flush() error {
	if f.fold == merge.First {
		return nil
	}
	return f.each(f.emit)
}
