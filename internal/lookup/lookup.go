// Package lookup is the format of a table that the host builds once, and all tasks map into memory.
// Integers are little-endian u32.
//
//	header   "mrtl", version, buckets
//	starts   of each bucket among the records, and the end of the last
//	records  a batch, bucket by bucket, and within one in their first order
//
// A key's bucket follows from its XXH64.
package lookup

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/bits"
	"runtime"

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
type Table struct{ starts, records []byte }

// Open returns the table that a file's bytes hold.
func Open(file []byte) (Table, error) {
	if len(file) < headerSize || !bytes.HasPrefix(file, []byte(heading)) {
		return Table{}, errors.New("this SDK cannot read the host's lookup table: build the plugin with this mrt's SDK")
	}
	end := headerSize + 4*(int(le.Uint32(file[len(heading):]))+1)
	return Table{file[headerSize:end], file[end:]}, nil
}

// Build makes a table in zeroed memory of its [Size], and returns the bytes that it took. It goes through the batches twice.
func Build(memory []byte, records int64, batches func(sink func(batch []byte) error) error) ([]byte, error) {
	le.PutUint32(memory[copy(memory, heading):], uint32(max(records, 1)))
	t, err := Open(memory)
	if err != nil {
		return nil, err
	}
	// Each bucket's end starts as its size, then becomes its start, and moves on as the bucket fills.
	// A batch takes three short loops, in which the cache misses overlap.
	var all []placement
	var encoded []byte
	pass := func(fill bool) error {
		return batches(func(batch []byte) error {
			all, encoded = all[:0], encoded[:0]
			err := wire.Each(batch, func(key, _, value []byte) error {
				start := len(encoded)
				encoded = wire.Append(encoded, key, nil, value)
				all = append(all, placement{end: (*[4]byte)(t.bucket(key)[4:]), size: uint32(len(encoded) - start)})
				return nil
			})
			for i := range all {
				p := &all[i]
				p.at = le.Uint32(p.end[:])
				le.PutUint32(p.end[:], p.at+p.size)
			}
			for i, rest := 0, encoded; fill && i < len(all); i++ {
				rest = rest[copy(t.records[all[i].at:], rest[:all[i].size]):]
			}
			return err
		})
	}
	if err := pass(false); err != nil {
		return nil, err
	}
	var total uint32
	for end := t.starts[4:]; len(end) > 0; end = end[4:] {
		size := le.Uint32(end)
		le.PutUint32(end, total)
		total += size
	}
	err = pass(true)
	return memory[:headerSize+len(t.starts)+int(total)], err
}

// A placement is where a record goes.
type placement struct {
	end      *[4]byte // of its bucket
	at, size uint32
}

// bucket returns the start and the end of a key's bucket.
func (t Table) bucket(key []byte) []byte {
	number, _ := bits.Mul64(xxhash.Sum64(key), uint64(len(t.starts)/4-1))
	return t.starts[4*number:][:8]
}

// Matches are the values of one key that are yet to be read.
type Matches struct {
	key, records []byte
	at           int
}

// Find returns a key's values, in their first order.
func (t Table) Find(key []byte) Matches {
	m := t.Ask(key)
	t.locate(&m)
	return m
}

// Ask is the first half of Find, and touches no memory of the table.
func (t Table) Ask(key []byte) Matches { return Matches{key: key, records: t.bucket(key)} }

func (t Table) locate(m *Matches) {
	m.records, m.at = t.records[:le.Uint32(m.records[4:])], int(le.Uint32(m.records))
}

// FindAll is the second half for several keys, and fetches their records into the cache.
func (t Table) FindAll(asked []Matches) {
	for i := range asked {
		t.locate(&asked[i])
	}
	var sum byte
	for i := range asked {
		if m := &asked[i]; len(m.records) > 0 {
			last := len(m.records) - 1
			sum += m.records[min(m.at, last)] + m.records[min(m.at+64, last)] + m.records[last]
		}
	}
	runtime.KeepAlive(sum)
}

// Next returns another value, which must not be changed.
func (m *Matches) Next() (value []byte, ok bool) {
	for m.at < len(m.records) {
		span := wire.CutShort(m.records, m.at)
		if !span.Valid() {
			span = wire.Cut(m.records, m.at)
		}
		if !span.Valid() {
			panic(wire.ErrMalformed)
		}
		m.at = span.End
		if bytes.Equal(m.records[span.Key:span.Order], m.key) {
			return m.records[span.Value:span.End], true
		}
	}
	return nil, false
}

// Heading returns the one that a table's file has.
func Heading(file []byte) (*wire.Heading, error) {
	t, err := Open(file)
	if err != nil {
		return nil, err
	}
	heading, found := new(wire.Heading), t.Find([]byte(wire.HeadingKey))
	encoded, _ := found.Next()
	return heading, json.Unmarshal(encoded, heading)
}
