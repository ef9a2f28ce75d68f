package desc

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
)

// A Key is the first half of a SHA-256.
type Key [16]byte

func (k Key) String() string { return hex.EncodeToString(k[:]) }

// Keys are the two keys that a result is stored under. Data is a hash of what the task reads, and Code of the code that
// it runs.
type Keys struct{ Data, Code Key }

// A Hasher makes a key from a sequence of fields.
type Hasher struct{ fields []byte }

// NewHasher starts a sequence.
func NewHasher() *Hasher { return &Hasher{} }

// Add adds text fields.
func (h *Hasher) Add(fields ...string) *Hasher {
	for _, f := range fields {
		h.fields = append(binary.AppendUvarint(h.fields, uint64(len(f))), f...)
	}
	return h
}

// Int adds numbers.
func (h *Hasher) Int(numbers ...int64) *Hasher {
	for _, n := range numbers {
		h.fields = binary.AppendVarint(h.fields, n)
	}
	return h
}

// Keys adds other keys.
func (h *Hasher) Keys(keys ...Key) *Hasher {
	for _, k := range keys {
		h.fields = append(h.fields, k[:]...)
	}
	return h
}

// Key returns the key of the fields so far.
func (h *Hasher) Key() Key {
	sum := sha256.Sum256(h.fields)
	return Key(sum[:])
}
