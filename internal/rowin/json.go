package rowin

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/internal/tags"
	"github.com/mrt/mrt/internal/textscan"
)

// A jsonSetter stores a valid JSON value, and fails as a [setter] does. If plain is set, a string is known to have no escapes.
type jsonSetter func(p unsafe.Pointer, value []byte, plain bool) error

// An object reads JSON objects into a struct.
type object struct {
	binder *Binder
	finder *jsonscan.Finder
	fields []jsonField
	fast   []fastSlot // one for each spelling that the finder has learned
	// needed has a bit for each of the first 64 fields that is required or has a folder, and so needs work if a record lacks it. If a
	// later field does, wide is set.
	needed uint64
	wide   bool
	idle   []*objectScanner // a type that refers to itself needs a scanner for each level of nesting
}

type jsonField struct {
	tags.Field
	set       jsonSetter
	spellings int           // how many spellings the records have had for it
	folder    *contextField // gives its value where a record does not
}

// A fastSlot is what the inner loop needs to store the value of one spelling.
type fastSlot struct {
	offset uintptr
	fastType
	bit uint64 // the field's bit in the set of given fields
}

type objectScanner struct {
	jsonscan.Scanner
	given []uint64 // a bit for each field that has a value
}

func (b *Binder) planObject(o *object, fields []tags.Field) error {
	o.binder, o.finder = b, jsonscan.NewFinder(namesOf(fields))
	for _, f := range fields {
		set, err := b.jsonValue(f.Form)
		if err != nil {
			return fmt.Errorf("field %s: %w", f.GoName, err)
		}
		if f.Quoted && isPlainString(tags.Target(f.Type)) {
			set = inString(set)
		}
		o.fields = append(o.fields, jsonField{Field: f, set: set})
	}
	o.plan()
	return nil
}

// plan is called again whenever the source's settings or folders, or the spellings, have changed.
func (o *object) plan() {
	o.needed, o.wide, o.fast = 0, false, make([]fastSlot, len(o.finder.Spellings))
	for i := range o.fields {
		f := &o.fields[i]
		f.spellings = 0
		if !f.Optional || f.folder != nil {
			o.needed, o.wide = o.needed|1<<i, i >= 64
		}
	}
	for _, s := range o.finder.Spellings {
		for _, match := range s.Fills {
			o.fields[match.Name].spellings++
		}
	}
	for slot, s := range o.finder.Spellings {
		if len(s.Fills) != 1 || s.LeadsTo != nil || s.Fills[0].Name >= 64 {
			continue
		}
		if f := &o.fields[s.Fills[0].Name]; !f.Quoted && (f.spellings == 1 || s.Fills[0].Fit == names.Exact) {
			o.fast[slot] = fastSlot{f.Offset, o.binder.fastTypeOf(&f.Field), 1 << s.Fills[0].Name}
		}
	}
}

var errNotJSON = errors.New("JSON")

// fillFromJSON checks each record in the scan that finds its fields.
func (b *Binder) fillFromJSON() {
	s, root := b.json.borrow(), &b.json.finder.Root
	defer b.json.giveBack(s)
	if b.whole != nil || len(b.data)+len(b.rests) == 0 {
		root = nil
	}
	for i := range b.records {
		r := &b.records[i]
		if r.Bad {
			continue
		}
		*b.position = r.Position
		var err error
		switch line := b.cutter.Bytes[r.Start:r.End]; {
		case !s.Scan(line, root):
			err = call.Malformed(jsonscan.Explain(line))
		case root != nil:
			if err = b.json.store(s, line, b.field(i, 0)); err == nil && b.rests != nil {
				b.restsFromJSON(s, line, b.field(i, 0))
			}
		case b.whole != nil:
			err = b.setWhole(b.field(i, 0), line)
		}
		if err != nil {
			b.drop(i, err)
		}
	}
	if root != nil {
		b.noteMembers()
	}
}

func (o *object) borrow() *objectScanner {
	if len(o.idle) == 0 {
		return &objectScanner{given: make([]uint64, len(o.fields)/64+1)}
	}
	s := o.idle[len(o.idle)-1]
	o.idle = o.idle[:len(o.idle)-1]
	return s
}

func (o *object) giveBack(s *objectScanner) { o.idle = append(o.idle, s) }

func (o *object) decode(text []byte, p unsafe.Pointer) error {
	s := o.borrow()
	err := errNotJSON
	if s.Scan(text, &o.finder.Root) {
		err = o.store(s, text, p)
	}
	o.giveBack(s)
	return err
}

// store stores the hits in their order, so that the last value of a repeated key wins.
func (o *object) store(s *objectScanner, text []byte, p unsafe.Pointer) error {
	if len(o.fast) < len(o.finder.Spellings) {
		o.plan()
	}
	hits, given := o.storeFast(s.Hits, text, p)
	if len(hits) == 0 && o.needed&^given == 0 && !o.wide {
		return nil
	}
	clear(s.given)
	for len(hits) > 0 {
		s.given[0] |= given
		if err := o.set(s, &hits[0], text[hits[0].Start:hits[0].End], p); err != nil {
			return err
		}
		hits, given = o.storeFast(hits[1:], text, p)
	}
	s.given[0] |= given
	if o.needed&^s.given[0] == 0 && !o.wide {
		return nil
	}
	return o.fillGaps(s, p)
}

// storeFast stores hits for as long as they need no setter. It returns the remaining hits, and the bits of the fields that it has set.
func (o *object) storeFast(hits []jsonscan.Hit, text []byte, p unsafe.Pointer) (_ []jsonscan.Hit, given uint64) {
	strings := &o.binder.bytes
	for i := range hits {
		hit := &hits[i]
		f := &o.fast[hit.Slot]
		switch f.fastType {
		case fastInt64:
			w, short := textscan.DigitWord(text[hit.Start:hit.End])
			if !short || textscan.NonDigits(w) != 0 {
				return hits[i:], given
			}
			*(*uint64)(unsafe.Add(p, f.offset)) = textscan.JoinDigits(w)
		case fastString:
			if hit.Escaped || text[hit.Start] != '"' {
				return hits[i:], given
			}
			*(*string)(unsafe.Add(p, f.offset)) = strings.String(text[hit.Start+1 : hit.End-1])
		case fastFloat:
			number, short := shortDecimal(text[hit.Start:hit.End])
			if !short {
				return hits[i:], given
			}
			*(*float64)(unsafe.Add(p, f.offset)) = number
		default:
			return hits[i:], given
		}
		given |= f.bit
	}
	return nil, given
}

// set gives a value to the setters of its fields.
func (o *object) set(s *objectScanner, hit *jsonscan.Hit, value []byte, p unsafe.Pointer) error {
	spelling := &o.finder.Spellings[hit.Slot]
	if spelling.Fills == nil {
		return o.checkParent(s, spelling, value)
	}
	for _, match := range spelling.Fills {
		f := &o.fields[match.Name]
		if wins, err := o.wins(s, hit.Slot, match); err != nil {
			return fieldError{err}
		} else if !wins || f.Via != nil && value[0] == 'n' {
			continue
		}
		switch err := f.set(locate(&f.Field, p), value, !hit.Escaped); {
		case err == nil:
			s.given[match.Name/64] |= 1 << (match.Name % 64)
		case !errors.Is(err, errNull):
			return jsonMismatch(f.Field, value, err)
		case s.given[match.Name/64]>>(match.Name%64)&1 != 0:
			s.given[match.Name/64] &^= 1 << (match.Name % 64)
			reflect.NewAt(f.Type, locate(&f.Field, p)).Elem().SetZero()
		}
	}
	return nil
}

// wins reports whether no other member of the record fits a field better than one spelling does.
func (o *object) wins(s *objectScanner, slot int32, match jsonscan.Match) (_ bool, err error) {
	spellings := o.finder.Spellings
	for i := 0; o.fields[match.Name].spellings > 1 && i < len(s.Hits); i++ {
		for _, other := range spellings[s.Hits[i].Slot].Fills {
			switch {
			case other.Name != match.Name || s.Hits[i].Slot == slot:
			case other.Fit > match.Fit:
				return false, nil
			case other.Fit == match.Fit:
				err = names.Ambiguity(names.Name{Path: o.fields[match.Name].Path}, spellings[slot].Path, spellings[s.Hits[i].Slot].Path)
			}
		}
	}
	return true, err
}

// checkParent checks a value that is not an object, though the paths of some fields lead into it. That is an error unless the value
// is null, or other members fill those fields.
func (o *object) checkParent(s *objectScanner, parent *jsonscan.Spelling, value []byte) error {
	if parent.Path == nil && value[0] != 'n' {
		return fieldError{fmt.Errorf("%.60s is not a JSON object", value)}
	}
	for i := 0; i < len(parent.LeadsTo) && value[0] != 'n'; i++ {
		isElsewhere := func(hit jsonscan.Hit) bool {
			return slices.ContainsFunc(o.finder.Spellings[hit.Slot].Fills, func(m jsonscan.Match) bool { return m.Name == parent.LeadsTo[i] })
		}
		if !slices.ContainsFunc(s.Hits, isElsewhere) {
			return fieldError{fmt.Errorf("%q is %.60s, and field %s needs an object there", strings.Join(parent.Path, "."), value, o.fields[parent.LeadsTo[i]].GoName)}
		}
	}
	return nil
}

// fillGaps gives each field without a value that of its folder, and fails if a required field has neither.
func (o *object) fillGaps(s *objectScanner, p unsafe.Pointer) error {
	for i := range o.fields {
		switch f := &o.fields[i]; {
		case s.given[i/64]>>(i%64)&1 != 0:
		case f.folder != nil:
			if err := f.folder.fill(p); err != nil {
				return err
			}
		case !f.Optional:
			return fieldError{fmt.Errorf("%w; if no record has it, correct its name", missing(f.Field, "missing or null"))}
		}
	}
	return nil
}
