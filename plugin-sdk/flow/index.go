package flow

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"
	"unsafe"
)

// An index numbers keys in the order of their arrival, by open addressing. BenchmarkStations measures it.
type index struct {
	slots   []uint32 // a power of two of them, at most half taken: an entry's number from 1, below some bits of its hash
	entries []entry
	keys    []byte
}

// An entry keeps the ends of its key, which for most keys are all of it.
type entry struct {
	ends
	at, length uint32 // in keys
}

// ends are a key's first and last bytes. With its length, they tell a short key from any other. A long key has its hash there.
type ends struct{ a, b, c, d uint64 }

// A fixed seed would let an input be made of colliding keys. No result depends on where a key lies.
var (
	seed  = maphash.MakeSeed()
	salts = ends{maphash.String(seed, "a"), maphash.String(seed, "b"), maphash.String(seed, "c"), maphash.String(seed, "d")}
)

const (
	leastSlots = 16
	shortKey   = 32 // its ends cover it
)

func (id ends) hash(length int) uint32 {
	high, low := bits.Mul64(id.a^salts.a, id.b^salts.b^uint64(length))
	higher, lower := bits.Mul64(id.c^salts.c, id.d^salts.d)
	return uint32((high ^ low ^ higher ^ lower) * 0x9e3779b97f4a7c15 >> 32)
}

// findAll returns the number of each key, in the memory of numbers. It adds those that are new.
func (x *index) findAll(numbers []int32, keys []string) []int32 {
	numbers = slices.Grow(numbers[:0], len(keys))[:len(keys)]
nextKey:
	for k, text := range keys {
		var id ends
		key := unsafe.Slice(unsafe.StringData(text), len(text))
		switch n := len(key); {
		case n >= 4 && n <= 16:
			// Four loads cover any of these lengths, so no branch depends on it.
			inner := (n + 8) >> 4 << 2
			id.a, id.b = load32(key, 0)<<32|load32(key, inner), load32(key, n-4)<<32|load32(key, n-4-inner)
		case n > shortKey:
			id.a = maphash.Bytes(seed, key)
		case n > 16:
			id = ends{load64(key, 0), load64(key, 8), load64(key, n-16), load64(key, n-8)}
		case n > 0:
			id.a = uint64(key[0])<<16 | uint64(key[n/2])<<8 | uint64(key[n-1])
		}
		hash, mask := id.hash(len(key)), uint32(len(x.slots)-1)
		for i := hash & mask; x.slots[i] != 0; i = (i + 1) & mask {
			if s := x.slots[i]; (s^hash)&^mask == 0 {
				number := int(s&mask) - 1
				e := &x.entries[number]
				if (e.a^id.a)|(e.b^id.b)|(e.c^id.c)|(e.d^id.d) == 0 && int(e.length) == len(key) && (len(key) <= shortKey || string(x.key(number)) == text) {
					numbers[k] = int32(number)
					continue nextKey
				}
			}
		}
		numbers[k] = int32(x.add(id, key))
	}
	return numbers
}

// These leave the bounds to their caller, since checking them would double the work of finding a key.

func load32(b []byte, at int) uint64 {
	return uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), at))[:]))
}

func load64(b []byte, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(b)), at))[:])
}

func (x *index) key(number int) []byte {
	e := &x.entries[number]
	return x.keys[e.at:][:e.length]
}

func (x *index) add(id ends, key []byte) int {
	x.entries = append(x.entries, entry{id, uint32(len(x.keys)), uint32(len(key))})
	x.keys = append(x.keys, key...)
	n := len(x.entries)
	// A small table can afford to be sparse, and then seldom needs a second probe.
	if 2*n > len(x.slots) || n > 8 && n < 4096 && 8*n > len(x.slots) {
		x.slots = make([]uint32, 2*len(x.slots))
		for number := range n - 1 {
			x.place(number)
		}
	}
	x.place(n - 1)
	return n - 1
}

func (x *index) place(number int) {
	e := &x.entries[number]
	hash, mask := e.hash(int(e.length)), uint32(len(x.slots)-1)
	i := hash & mask
	for x.slots[i] != 0 {
		i = (i + 1) & mask
	}
	x.slots[i] = hash&^mask | uint32(number+1)
}

func (x *index) size() int {
	return len(x.entries)*int(unsafe.Sizeof(entry{})+16) + len(x.keys)
}

// reset keeps the memory, unless clearing it would take far longer than filling it did.
func (x *index) reset() {
	if len(x.slots) == 0 || len(x.slots) > 64*len(x.entries) {
		*x = index{slots: make([]uint32, leastSlots)}
	}
	clear(x.slots)
	x.entries, x.keys = x.entries[:0], x.keys[:0]
}
