package flow

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/own"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A keyList holds the encoded keys of a batch's rows. While it is sharing, rows whose keys have identical bits share
// one entry. That saves most of the encoding where keys are small numbers, or strings from a dictionary.
// BenchmarkFewKeys measures it.
type keyList[T, K any] struct {
	keyOf func(*T) K
	codec *keyCodec[K]

	rows      batch[T] // the rows whose key function has succeeded
	keys      []string
	entries   []int32 // while sharing, each row's index in keys
	bytes     []byte
	spellings []string // one for each of keys, if the type has spellings

	// Keys that are all integers have one length, and so lie at fixed offsets in bytes. The first placed elements of
	// keys already point at those offsets.
	placed int

	marksNulls bool // a key that is nil, or has a field that is, is listed as nullKey

	sharing       bool
	recent        *[1 << recentBits]recentKey[K] // nil if keys with equal bits can differ, as pointers can
	pausedBatches int                            // how many more batches go by before sharing is tried again
}

type recentKey[K any] struct {
	bits  keyBits[K]
	entry int32 // the index in keyList.keys plus one, or 0 if unused
}

// keyBits pads a key to whole words.
type keyBits[K any] struct {
	_   [0]uint64
	key K
}

const recentBits = 5

// nullKey is the encoding of every null key. It cannot collide: in a type that can be null, every other key takes at
// least one byte.
const nullKey = ""

func newKeyList[T, K any](keyOf func(*T) K, codec *keyCodec[K]) keyList[T, K] {
	const longest = 64
	l := keyList[T, K]{keyOf: keyOf, codec: codec}
	if t := reflect.TypeFor[K](); t.Size() <= longest && own.IsValue(t) {
		l.recent = new([1 << recentBits]recentKey[K])
	}
	return l
}

// start empties the list for a batch of the given number of rows. Sharing pauses if over half the rows of the last
// batch had a key of their own.
func (l *keyList[T, K]) start(rows int) {
	const pauseBatches = 64
	l.pausedBatches--
	if l.sharing {
		clear(l.recent[:])
		if 2*len(l.keys) > len(l.rows) {
			l.pausedBatches = pauseBatches
		}
	}
	l.sharing = l.recent != nil && l.pausedBatches <= 0 && rows > len(l.recent)
	l.rows, l.keys, l.entries, l.bytes, l.spellings = l.rows[:0], slices.Grow(l.keys[:0], rows), slices.Grow(l.entries[:0], rows), l.bytes[:0], l.spellings[:0]
	if l.sharing {
		l.placed = 0
	} else if l.codec.allInts && l.placed < rows {
		size := sizeOfInts[K]()
		l.bytes, l.placed = slices.Grow(l.bytes, rows*size), rows
		for i := range rows {
			l.keys[:rows][i] = textFrom(l.bytes[:(i+1)*size], i*size)
		}
	}
}

// add lists the keys of some rows. If the key function panics, the rows before the failing one stay listed.
func (l *keyList[T, K]) add(activity *wire.Activity, rows batch[T]) {
	done := false
	defer func() {
		if !done {
			rows = rows[:activity.Row]
		}
		l.rows = append(l.rows, rows...)
		if !l.sharing {
			l.keys = l.keys[:len(l.rows)]
		}
	}()
	switch {
	case l.sharing:
		l.share(activity, rows)
	case l.codec.isText:
		keyOf, keys := l.keyOf, l.keys[len(l.keys):][:len(rows)]
		for i, it := range rows {
			it.begin(activity, i)
			key := keyOf(it.row)
			keys[i] = *(*string)(unsafe.Pointer(&key))
		}
	case l.codec.allInts:
		size := sizeOfInts[K]()
		keyOf, first := l.keyOf, unsafe.Pointer(unsafe.SliceData(l.bytes[len(l.keys)*size:(len(l.keys)+len(rows))*size]))
		for i, it := range rows {
			it.begin(activity, i)
			putInts(unsafe.Add(first, i*size), keyOf(it.row))
		}
	case l.codec.spellings != nil:
		for i, it := range rows {
			it.begin(activity, i)
			l.addEntry(l.keyOf(it.row))
		}
	default:
		keyOf, c, keys, bytes := l.keyOf, l.codec, l.keys[len(l.keys):][:len(rows)], l.bytes
		l.bytes = nil // after a panic, the next call must not overwrite the keys listed so far
		for i, it := range rows {
			it.begin(activity, i)
			c.value = keyOf(it.row)
			start := len(bytes)
			bytes = c.Append(bytes, unsafe.Pointer(&c.value))
			keys[i] = textFrom(bytes, start)
			if l.marksNulls && c.holdsNull() {
				keys[i] = nullKey
			}
		}
		l.bytes = bytes
	}
	done = true
}

func (l *keyList[T, K]) share(activity *wire.Activity, rows batch[T]) {
	keyOf, recent, entries := l.keyOf, l.recent, l.entries[len(l.rows):cap(l.entries)][:len(rows)]
	var bits keyBits[K]
	// The compiler knows the key's size, so the first four words cost no loop and no test.
	word := func(b *keyBits[K], at uintptr) uint64 {
		if at >= unsafe.Sizeof(*b) {
			return 0
		}
		return *(*uint64)(unsafe.Add(unsafe.Pointer(b), at))
	}
	for i, it := range rows {
		it.begin(activity, i)
		bits.key = keyOf(it.row)
		a, b, c, d := word(&bits, 0), word(&bits, 8), word(&bits, 16), word(&bits, 24)
		hash := 33*(33*(33*a+b)+c) + d
		for at := uintptr(32); at < unsafe.Sizeof(bits); at += 8 {
			hash = 33*hash + word(&bits, at)
		}
		r := &recent[hash*0x9e3779b97f4a7c15>>(64-recentBits)]
		differences := (a ^ word(&r.bits, 0)) | (b ^ word(&r.bits, 8)) | (c ^ word(&r.bits, 16)) | (d ^ word(&r.bits, 24))
		for at := uintptr(32); at < unsafe.Sizeof(bits); at += 8 {
			differences |= word(&bits, at) ^ word(&r.bits, at)
		}
		if differences != 0 || r.entry == 0 {
			l.addEntry(bits.key)
			r.bits, r.entry = bits, int32(len(l.keys))
		}
		entries[i] = r.entry - 1
	}
}

func (l *keyList[T, K]) addEntry(key K) {
	start := len(l.bytes)
	l.codec.value = key
	l.bytes = l.codec.Append(l.bytes, unsafe.Pointer(&l.codec.value))
	encoded := textFrom(l.bytes, start)
	start = len(l.bytes)
	if l.codec.spellings != nil {
		l.bytes = l.codec.appendSpelling(l.bytes)
		l.spellings = append(l.spellings, textFrom(l.bytes, start))
	}
	if l.marksNulls && l.codec.holdsNull() {
		encoded = nullKey
	}
	l.keys = append(l.keys, encoded)
}

// perRow takes a number for each entry, and returns one for each row.
func (l *keyList[T, K]) perRow(numbers []int32) []int32 {
	if !l.sharing {
		return numbers
	}
	entries := l.entries[:len(l.rows)]
	for i, entry := range entries {
		entries[i] = numbers[entry]
	}
	return entries
}

// textFrom returns bytes[start:] as a string, without copying. Appending to bytes later leaves the string intact.
func textFrom(bytes []byte, start int) string {
	return unsafe.String(unsafe.SliceData(bytes[start:]), len(bytes)-start)
}

func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// listEach returns a function that encodes the keys of the rows that reach a port of a join. It returns the rows whose
// key function succeeded, and their keys.
func listEach[T, K any](p *stages.Pipeline, step *stages.Step, port int, keyOf func(*T) K, keys *keyCodec[K]) func(batch[T]) (batch[T], []string) {
	list := &keyList[T, K]{keyOf: keyOf, codec: keys, marksNulls: keys.isNull != nil}
	return func(rows batch[T]) (batch[T], []string) {
		list.start(len(rows))
		tryRows(p, step, rows, func(rows batch[T]) error {
			list.add(p.Activity, rows)
			return nil
		})
		step.Rows.Sides[port].Keyed += int64(len(list.rows))
		return list.rows, list.keys
	}
}
