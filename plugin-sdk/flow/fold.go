package flow

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/hugepages"
	"github.com/mrt/mrt/plugin-sdk/internal/exact"
	"github.com/mrt/mrt/plugin-sdk/internal/own"
	"github.com/mrt/mrt/plugin-sdk/internal/partial"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A fold holds the partial aggregates of one task, and emits them all when they outgrow its budget.
type fold[T, K, S any] struct {
	pipeline *stages.Pipeline
	step     *stages.Step
	add      func(*S, *T)
	merger   *merger[K, S]
	sink     stages.Emit
	// keepsRows says that an aggregate may keep a pointer into its row, so each row needs memory of its own.
	keepsRows bool

	keys   index
	states []S // by the key's number
	guard  partial.Guard
	logs   []*exact.Log // for each of their exact parts
	// If keys have spellings, that of each one's first row lies from the end before its number to its own.
	spellings []byte
	ends      []int

	list    keyList[T, K] // of the current batch
	found   []int32       // the numbers of its entries
	rows    batch[T]      // that are to be added
	numbers []int32       // of their keys

	// What aggregates point to is measured when it may have grown much, which it cannot by more than has been allocated.
	sizer               *own.Sizer // nil if they point to nothing
	pace                stages.Pace
	measured, allocated int

	trial    struct{ rows, newKeys int }
	unfolded int // how many more rows are each to be an aggregate of their own
}

func newFold[T, K, S any](p *stages.Pipeline, step *stages.Step, m *merger[K, S], key func(*T) K, add func(*S, *T), sink stages.Emit) *fold[T, K, S] {
	state := reflect.TypeFor[S]()
	f := &fold[T, K, S]{
		pipeline: p, step: step, list: newKeyList(key, m.keys), add: add, merger: m, sink: sink,
		keepsRows: own.MayPointInto(state, reflect.TypeFor[T](), partial.IsOfAgg), sizer: own.NewSizer(state), pace: stages.NewPace(stages.MostRows),
	}
	f.keys.reset()
	p.Hold(f.flush)
	p.OnRelease(func() { f.guard.Cover(state, nil, 0) })
	for range m.parts {
		f.logs = append(f.logs, exact.NewLog())
		p.OnRelease(f.logs[len(f.logs)-1].Release)
	}
	return f
}

// take finds all keys before it adds a row, so that the cache misses of each pass overlap.
func (f *fold[T, K, S]) take(rows batch[T]) {
	for len(rows) > 0 {
		n := min(len(rows), f.pace.Rows)
		f.list.start(n)
		each(f.pipeline, f.step, rows[:n], f.listKeys)
		if f.unfolded > 0 {
			f.passOn()
			rows = rows[n:]
			continue
		}
		known := len(f.states)
		f.found = f.keys.findAll(f.found, f.list.keys)
		f.makeStates(len(f.keys.entries))
		f.keepSpellings()
		f.addListed()
		rows = rows[n:]
		if useless := f.judge(n, len(f.states)-known); f.isFull(n) || useless {
			f.flush()
		}
	}
}

func (f *fold[T, K, S]) addListed() {
	noteEffects(f.pipeline, f.list.rows)
	f.rows, f.numbers = f.list.rows.wanted(f.pipeline), f.list.spread(f.found)
	each(f.pipeline, f.step, f.rows, f.addRows)
}

// judge counts some rows, and stops the folding for a while if nearly all of a trial have brought a new key.
func (f *fold[T, K, S]) judge(rows, newKeys int) (useless bool) {
	const trialRows, restRows = 64 << 10, 2 << 20
	f.trial.rows, f.trial.newKeys = f.trial.rows+rows, f.trial.newKeys+newKeys
	if f.trial.rows < trialRows {
		return false
	}
	if useless = 100*f.trial.newKeys > 97*f.trial.rows && f.logs == nil; useless {
		f.unfolded = restRows
	}
	f.trial.rows, f.trial.newKeys = 0, 0
	return useless
}

// passOn emits an aggregate for each of the listed keys, with no look at the table.
func (f *fold[T, K, S]) passOn() {
	f.found = f.found[:0]
	for number := range f.list.keys {
		f.found = append(f.found, int32(number))
	}
	f.makeStates(len(f.found))
	f.addListed()
	f.pipeline.Activity.Step = f.step.Number
	for number, key := range f.list.keys {
		var spelling string
		if len(f.list.spellings) > 0 {
			spelling = f.list.spellings[number]
		}
		f.merger.emit(f.sink, bytesOf(key), bytesOf(spelling), &f.states[number])
	}
	clear(f.states)
	f.states, f.unfolded = f.states[:0], f.unfolded-len(f.list.rows)
	f.pace.Took(len(f.list.rows))
}

func (f *fold[T, K, S]) listKeys(rows batch[T]) error {
	f.list.add(f.pipeline.Activity, rows)
	return nil
}

func (f *fold[T, K, S]) makeStates(count int) {
	before, known := cap(f.states), len(f.states)
	f.states = hugepages.Grow(f.states, count-known)[:count]
	if cap(f.states) != before {
		f.guard.Cover(reflect.TypeFor[S](), unsafe.Pointer(&f.states[0]), cap(f.states))
	}
	for i, log := range f.logs {
		log.Reserve(len(f.list.rows))
		for number := known; number < len(f.states); number++ {
			f.merger.parts[i].in(unsafe.Pointer(&f.states[number])).Attach(log, number)
		}
	}
	if len(f.states)*int(unsafe.Sizeof(*new(S))) > cacheSize {
		touchEach(f.states, f.found)
	}
}

// cacheSize is about what stays in a core's own cache. In a larger table, each pass over a batch first asks for all that it will need.
const cacheSize = 256 << 10

// touchEach brings some elements into the cache. No load waits for another, so their misses overlap.
//
//go:noinline
func touchEach[E any](table []E, numbers []int32) (sum byte) {
	for _, number := range numbers {
		element := unsafe.Pointer(&table[number])
		sum += *(*byte)(element) + *(*byte)(unsafe.Add(element, unsafe.Sizeof(table[0])-1))
	}
	return sum
}

// keepSpellings relies on new keys being numbered in the order of their arrival.
func (f *fold[T, K, S]) keepSpellings() {
	for entry, spelling := range f.list.spellings {
		if int(f.found[entry]) == len(f.ends) {
			f.spellings = append(f.spellings, spelling...)
			f.ends = append(f.ends, len(f.spellings))
		}
	}
}

// addRows takes the last of f.rows.
func (f *fold[T, K, S]) addRows(rows batch[T]) error {
	activity, states, numbers := f.pipeline.Activity, f.states, f.numbers[len(f.rows)-len(rows):]
	for i, it := range rows {
		it.begin(activity, i)
		row := it.row
		if f.keepsRows {
			row = new(*row)
		}
		f.add(&states[numbers[i]], row)
	}
	return nil
}

// isFull is told that so many more rows have been added.
func (f *fold[T, K, S]) isFull(rows int) bool {
	budget, table := f.pipeline.Budget(), f.keys.size()+len(f.spellings)+8*len(f.ends)+len(f.states)*int(unsafe.Sizeof(*new(S)))
	for _, log := range f.logs {
		table += log.Size()
	}
	f.allocated += f.pace.Took(rows)
	// The least distance between two measurements keeps their cost in proportion to that of allocating.
	if f.sizer != nil && f.allocated > max(budget-table-f.measured, budget/4) {
		f.measured, f.allocated = f.sizer.Size(unsafe.Pointer(unsafe.SliceData(f.states)), len(f.states)), 0
	}
	return table+f.measured > budget || len(f.logs) > 0 && !slices.ContainsFunc(f.logs, func(log *exact.Log) bool { return !log.IsRipe(len(f.states)) })
}

// flush emits the aggregates in the order in which their keys came.
func (f *fold[T, K, S]) flush() {
	f.pipeline.Activity.Step = f.step.Number
	start, end := 0, 0
	for number := range f.states {
		if len(f.ends) > 0 {
			start, end = end, f.ends[number]
		}
		for i, log := range f.logs {
			f.merger.parts[i].in(unsafe.Pointer(&f.states[number])).TakeLogged(log, number, len(f.states))
		}
		f.merger.emit(f.sink, f.keys.key(number), f.spellings[start:end], &f.states[number])
	}
	for _, log := range f.logs {
		log.Reset()
	}
	f.spellings, f.ends = f.spellings[:0], f.ends[:0]
	f.keys.reset()
	clear(f.states)
	f.states, f.measured, f.allocated = f.states[:0], 0, 0
}
