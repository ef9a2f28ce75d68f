// Package lookup is the format of a table that the host builds once, and all tasks map into memory.
// Integers are little-endian u32.
//
//	header   "mrtl", version, buckets
//	starts   of each bucket among the records, and the end of the last
//	records  a batch, bucket by bucket, and within one in their first order
//
// A key's bucket follows from its XXH64. A sorted table has a start for each record instead, in the order of their keys.
package lookup

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/mrt/mrt/internal/wire"
)

const (
	heading    = "mrtl\x01\x00\x00\x00"
	headerSize = len(heading) + 4
	// MostBytes is the size of the largest table.
	MostBytes = 2 << 30
)

var le = binary.LittleEndian

// Size returns the most that a table takes for a batch of so many records and bytes.
func Size(records, bytes int64) int64 { return int64(headerSize) + 4*(max(records, 1)+1) + bytes }

// A Table holds values by their keys.
type Table struct {
	starts, records []byte
	partitions      uint64 // see [Builder]
}

// Open returns the table that a file's bytes hold.
func Open(file []byte) (Table, error) {
	if len(file) < headerSize || !bytes.HasPrefix(file, []byte(heading)) {
		return Table{}, errors.New("this SDK cannot read the host's lookup table: build the plugin with this mrt's SDK")
	}
	end := headerSize + 4*(int(le.Uint32(file[len(heading):]))+1)
	return Table{file[headerSize:end], file[end:], 1}, nil
}

func (t *Table) buckets() uint64 { return uint64(len(t.starts)/4 - 1) }

func (t *Table) bucketOf(hash uint64) uint32 {
	number, _ := bits.Mul64(hash*t.partitions, t.buckets())
	return uint32(number)
}

// Hash returns a key's XXH64. The commonest keys, which are one or two integers, are hashed inline to avoid a call.
func Hash(key []byte) uint64 {
	if len(key) != 8 && len(key) != 16 {
		return xxhash.Sum64(key)
	}
	const prime1, prime2, prime3, prime4, prime5 = 0x9e3779b185ebca87, 0xc2b2ae3d27d4eb4f, 0x165667b19e3779f9, 0x85ebca77c2b2ae63, 0x27d4eb2f165667c5
	add := func(h, word uint64) uint64 {
		return bits.RotateLeft64(h^bits.RotateLeft64(word*prime2, 31)*prime1, 27)*prime1 + prime4
	}
	h := add(prime5+uint64(len(key)), le.Uint64(key))
	if len(key) == 16 {
		h = add(h, le.Uint64(key[8:]))
	}
	h = (h ^ h>>33) * prime2
	h = (h ^ h>>29) * prime3
	return h ^ h>>32
}

// cut is wire.Cut for a table's records. It panics if they are malformed, which the table's checksum rules out.
func cut(records []byte, at int) wire.RecordOffsets {
	span := wire.Cut(records, at)
	if !span.Valid() {
		panic(wire.ErrMalformed)
	}
	return span
}

// Matches are the values of one key that are yet to be read.
type Matches struct {
	key, records []byte
	at           int
}

// Find returns a key's values, in the order in which they were added.
func (t *Table) Find(key []byte) Matches {
	bounds := t.starts[4*int(t.bucketOf(Hash(key))):]
	return Matches{key: key, records: t.records[:le.Uint32(bounds[4:])], at: int(le.Uint32(bounds))}
}

// Next returns another value, which must not be changed.
func (m *Matches) Next() (value []byte, ok bool) {
	for m.at < len(m.records) {
		span := wire.CutShort(m.records, m.at)
		if !span.Valid() {
			span = cut(m.records, m.at)
		}
		m.at = span.End
		if bytes.Equal(m.records[span.Key:span.Order], m.key) {
			return m.records[span.Value:span.End], true
		}
	}
	return nil, false
}

// Heading returns the [wire.Heading] that is stored in a table's file.
func Heading(file []byte) (*wire.Heading, error) {
	t, err := Open(file)
	if err != nil {
		return nil, err
	}
	heading, found := new(wire.Heading), t.Find([]byte(wire.HeadingKey))
	encoded, _ := found.Next()
	return heading, json.Unmarshal(encoded, heading)
}
