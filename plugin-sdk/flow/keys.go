package flow

import (
	"reflect"
	"slices"
	"unsafe"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/own"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// A keyList holds the encoded keys of a batch's rows. Rows whose keys have the very same bits share an entry, which
// spares most of the encoding where keys are small numbers or strings of a dictionary. BenchmarkFewKeys measures it.
type keyList[T, K any] struct {
	keyOf func(*T) K
	codec *keyCodec[K]

	rows      batch[T] // those whose key is known
	keys      []string
	entries   []int32 // of each row, in keys, if rows are sharing
	bytes     []byte
	spellings []string // beside keys, if they have any

	// Keys of one length, which are all integers, lie at fixed places in bytes. So many of keys already point there.
	placed int

	voidsNulls bool // a key that is nil, or has a field that is, is listed as voidKey

	sharing bool
	recent  *[1 << recentBits]recentKey[K] // nil if equal bits need not be an equal key
	rest    int                            // how many batches to leave before sharing is tried again
}

type recentKey[K any] struct {
	bits  keyBits[K]
	entry int32 // from 1
}

// keyBits pads a key to whole words.
type keyBits[K any] struct {
	_   [0]uint64
	key K
}

const recentBits = 5

// voidKey stands for every nil key. Of a type that has one, any other key takes at least one byte.
const voidKey = ""

func newKeyList[T, K any](keyOf func(*T) K, codec *keyCodec[K]) keyList[T, K] {
	const longest = 64
	l := keyList[T, K]{keyOf: keyOf, codec: codec}
	if t := reflect.TypeFor[K](); t.Size() <= longest && own.IsValue(t) {
		l.recent = new([1 << recentBits]recentKey[K])
	}
	return l
}

// start comes before a batch of so many rows.
func (l *keyList[T, K]) start(rows int) {
	const restBatches = 64
	l.rest--
	if l.sharing {
		clear(l.recent[:])
		if 2*len(l.keys) > len(l.rows) {
			l.rest = restBatches
		}
	}
	l.sharing = l.recent != nil && l.rest <= 0 && rows > len(l.recent)
	l.rows, l.keys, l.entries, l.bytes, l.spellings = l.rows[:0], slices.Grow(l.keys[:0], rows), slices.Grow(l.entries[:0], rows), l.bytes[:0], l.spellings[:0]
	if l.sharing {
		l.placed = 0
	} else if size := sizeOfInts[K](); l.codec.allInts && l.placed < rows {
		l.bytes, l.placed = slices.Grow(l.bytes, rows*size), rows
		for i := range rows {
			l.keys[:rows][i] = textFrom(l.bytes[:(i+1)*size], i*size)
		}
	}
}

// add takes some rows, up to one whose key fails.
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
		l.bytes = nil // so that after a panic, the later keys do not overwrite these
		for i, it := range rows {
			it.begin(activity, i)
			c.value = keyOf(it.row)
			start := len(bytes)
			bytes = c.Append(bytes, unsafe.Pointer(&c.value))
			keys[i] = textFrom(bytes, start)
			if l.voidsNulls && c.holdsNull() {
				keys[i] = voidKey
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
	if l.voidsNulls && l.codec.holdsNull() {
		encoded = voidKey
	}
	l.keys = append(l.keys, encoded)
}

// spread takes a number for each entry, and returns one for each row.
func (l *keyList[T, K]) spread(numbers []int32) []int32 {
	if !l.sharing {
		return numbers
	}
	entries := l.entries[:len(l.rows)]
	for i, entry := range entries {
		entries[i] = numbers[entry]
	}
	return entries
}

// textFrom returns a view of the end of some bytes. If they grow later, those stay where they were.
func textFrom(bytes []byte, start int) string {
	return unsafe.String(unsafe.SliceData(bytes[start:]), len(bytes)-start)
}

func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// listEach returns what lists the key of each row that reaches a port of a join, and gives those whose key has not failed.
func listEach[T, K any](p *stages.Pipeline, step *stages.Step, port int, keyOf func(*T) K, keys *keyCodec[K]) func(batch[T]) (batch[T], []string) {
	list := &keyList[T, K]{keyOf: keyOf, codec: keys, voidsNulls: keys.isNull != nil}
	return func(rows batch[T]) (batch[T], []string) {
		list.start(len(rows))
		each(p, step, rows, func(rows batch[T]) error {
			list.add(p.Activity, rows)
			return nil
		})
		step.Rows.Sides[port].Keyed += int64(len(list.rows))
		return list.rows, list.keys
	}
}
