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

// A fold is the hash table of one task's partial aggregates. It emits them all when they outgrow its budget.
type fold[T, K, S any] struct {
	pipeline *stages.Pipeline
	step     *stages.Step
	add      func(*S, *T)
	merger   *merger[K, S]
	sink     stages.Emit
	// keepsRows says that an aggregate may keep a pointer into its row, so each row needs memory of its own.
	keepsRows bool

	keys   keyIndex
	states []S // indexed by the key's number
	guard  partial.Guard
	logs   []*exact.ValueLog // one for each exact part of S
	// If keys have spellings, key n was first spelt as spellings[ends[n-1]:ends[n]].
	spellings []byte
	ends      []int

	list    keyList[T, K] // the keys of the current batch
	found   []int32       // the key's number for each entry of list
	rows    batch[T]      // the rows that are to be added
	numbers []int32       // the key's number for each of those rows

	// Measuring what the aggregates point to is slow. That memory cannot grow by more than the process allocates, so it
	// is measured again only once enough has been allocated.
	sizer               *own.Sizer // nil if they point to nothing
	tuner               stages.BatchTuner
	measured, allocated int

	trial      struct{ rows, newKeys int }
	bypassRows int // how many more rows are to skip the table
}

func newFold[T, K, S any](p *stages.Pipeline, step *stages.Step, m *merger[K, S], key func(*T) K, add func(*S, *T), sink stages.Emit) *fold[T, K, S] {
	state := reflect.TypeFor[S]()
	f := &fold[T, K, S]{
		pipeline: p, step: step, list: newKeyList(key, m.keys), add: add, merger: m, sink: sink,
		keepsRows: own.MayPointInto(state, reflect.TypeFor[T](), partial.IsOfAgg), sizer: own.NewSizer(state), tuner: stages.NewBatchTuner(stages.MostRows),
	}
	f.keys.reset()
	p.AddHolder(f.flush)
	p.OnRelease(func() { f.guard.Cover(state, nil, 0) })
	for range m.parts {
		f.logs = append(f.logs, exact.NewLog())
		p.OnRelease(f.logs[len(f.logs)-1].Release)
	}
	return f
}

// take looks up the keys of all rows before it adds any, so that the cache misses of each pass overlap.
func (f *fold[T, K, S]) take(rows batch[T]) {
	for len(rows) > 0 {
		n := min(len(rows), f.tuner.Rows)
		f.list.start(n)
		tryRows(f.pipeline, f.step, rows[:n], f.listKeys)
		if f.bypassRows > 0 {
			f.bypassTable()
			rows = rows[n:]
			continue
		}
		known := len(f.states)
		f.found = f.keys.findAll(f.found, f.list.keys)
		f.makeStates(len(f.keys.entries))
		f.keepSpellings()
		f.addListed()
		rows = rows[n:]
		if useless := f.checkReduction(n, len(f.states)-known); f.isFull(n) || useless {
			f.flush()
		}
	}
}

func (f *fold[T, K, S]) addListed() {
	noteEffects(f.pipeline, f.list.rows)
	f.rows, f.numbers = f.list.rows.beforeFailure(f.pipeline), f.list.perRow(f.found)
	tryRows(f.pipeline, f.step, f.rows, f.addRows)
}

// checkReduction counts rows and their new keys. If nearly all rows of a trial had a new key, the table is not reducing
// the data, and the next two million rows bypass it.
func (f *fold[T, K, S]) checkReduction(rows, newKeys int) (useless bool) {
	const trialRows, rowsToBypass = 64 << 10, 2 << 20
	f.trial.rows, f.trial.newKeys = f.trial.rows+rows, f.trial.newKeys+newKeys
	if f.trial.rows < trialRows {
		return false
	}
	if useless = 100*f.trial.newKeys > 97*f.trial.rows && f.logs == nil; useless {
		f.bypassRows = rowsToBypass
	}
	f.trial.rows, f.trial.newKeys = 0, 0
	return useless
}

// bypassTable emits an aggregate for each of the listed keys, without looking them up.
func (f *fold[T, K, S]) bypassTable() {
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
	f.states, f.bypassRows = f.states[:0], f.bypassRows-len(f.list.rows)
	f.tuner.Observe(len(f.list.rows))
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

// cacheSize is about how much stays in a core's own cache. With a larger table, each pass over a batch first prefetches
// all that it will need.
const cacheSize = 256 << 10

// touchEach prefetches the elements with these indexes. No load depends on another, so their cache misses overlap.
//
//go:noinline
func touchEach[E any](table []E, numbers []int32) (sum byte) {
	for _, number := range numbers {
		element := unsafe.Pointer(&table[number])
		sum += *(*byte)(element) + *(*byte)(unsafe.Add(element, unsafe.Sizeof(table[0])-1))
	}
	return sum
}

// keepSpellings saves the spelling of each new key. It relies on keys being numbered in the order of their arrival.
func (f *fold[T, K, S]) keepSpellings() {
	for entry, spelling := range f.list.spellings {
		if int(f.found[entry]) == len(f.ends) {
			f.spellings = append(f.spellings, spelling...)
			f.ends = append(f.ends, len(f.spellings))
		}
	}
}

// addRows calls the user's function for rows, which must be a suffix of f.rows.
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

// isFull notes that a number of rows have been added, and reports whether the table should be flushed.
func (f *fold[T, K, S]) isFull(rows int) bool {
	budget, table := f.pipeline.Budget(), f.keys.size()+len(f.spellings)+8*len(f.ends)+len(f.states)*int(unsafe.Sizeof(*new(S)))
	for _, log := range f.logs {
		table += log.Size()
	}
	f.allocated += f.tuner.Observe(rows)
	// Waiting for at least a quarter of the budget keeps the cost of measuring in proportion to that of allocating.
	if f.sizer != nil && f.allocated > max(budget-table-f.measured, budget/4) {
		f.measured, f.allocated = f.sizer.Size(unsafe.Pointer(unsafe.SliceData(f.states)), len(f.states)), 0
	}
	return table+f.measured > budget || len(f.logs) > 0 && !slices.ContainsFunc(f.logs, func(log *exact.ValueLog) bool { return !log.ShouldFlush(len(f.states)) })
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
