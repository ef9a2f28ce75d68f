package flow

import "unsafe"

// A table holds an aggregate for each key.
type table[S any] struct {
	index  index
	states []S // by the key's number
}

func newTable[S any]() *table[S] {
	t := new(table[S])
	t.index.reset()
	return t
}

// state returns a key's aggregate, which is valid until the next call.
func (t *table[S]) state(key []byte) *S {
	number := t.index.find(key, true)
	if number == len(t.states) {
		t.states = append(t.states, *new(S))
	}
	return &t.states[number]
}

// all yields the keys and their aggregates in the order of their arrival.
func (t *table[S]) all(yield func([]byte, *S) bool) {
	for number := range t.states {
		if !yield(t.index.key(number), &t.states[number]) {
			return
		}
	}
}

// size returns the bytes that the table needs, apart from what its aggregates point to.
func (t *table[S]) size() int { return t.index.size() + len(t.states)*int(unsafe.Sizeof(*new(S))) }

func (t *table[S]) clear() {
	if len(t.states) > 0 {
		t.index.reset()
		clear(t.states)
		t.states = t.states[:0]
	}
}
