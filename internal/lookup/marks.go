package lookup

import (
	"encoding/binary"
	"math/bits"

	"github.com/mrt/mrt/internal/wire"
)

// Marks are the set of one table's records that have found a match. The union of the marks of all tasks shows how many records have
// found none. BenchmarkProbe measures what they cost.
//
// A table does not number its records, so a record's bit is derived from its offset. The table is divided into cells of up to half
// the mean record's length. No two records that are at least a cell long start in the same cell, so they use their cell's bit. The
// bits of the few shorter records come after those of the cells.
type Marks struct {
	words []uint64
}

// shortestRecord is the length of a header.
const shortestRecord = 3

// cellBits returns the base-2 logarithm of a cell's length.
func (t *Table) cellBits() int { return bits.Len64(uint64(len(t.records)) / t.buckets() / 4) }

// hasCell reports whether a record is at least a cell long and is marked. It is small enough to be inlined, so most probes need not
// call addKey.
func (m *Marks) hasCell(cellBits, at, length int) bool {
	bit := uint(at) >> (cellBits & 63)
	return length>>(cellBits&63) != 0 && bit>>6 < uint(len(m.words)) && m.words[bit>>6]&(1<<(bit&63)) != 0
}

// add marks the record at an offset, and reports whether it was not marked before.
func (m *Marks) add(t *Table, cellBits, at, length int) bool {
	bit := at >> (cellBits & 63)
	if length>>(cellBits&63) == 0 {
		bit = len(t.records)>>(cellBits&63) + 1 + at/shortestRecord
	}
	word, mask := bit>>6, uint64(1)<<(bit&63)
	if word >= len(m.words) {
		m.grow(word + 1)
	}
	if m.words[word]&mask != 0 {
		return false
	}
	m.words[word] |= mask
	return true
}

func (m *Marks) grow(words int) {
	m.words = append(m.words, make([]uint64, max(words-len(m.words), 0))...)
}

// addKey marks a key's first record, which lies at offset first, and the key's other records in the bucket.
func (m *Marks) addKey(t *Table, cellBits, first int, rest Matches) {
	if !m.add(t, cellBits, first, rest.at-first) {
		return
	}
	for rest.at < len(rest.records) {
		span := wire.CutShort(rest.records, rest.at)
		if !span.Valid() {
			span = cut(rest.records, rest.at)
		}
		if string(rest.records[span.Key:span.Order]) == string(rest.key) {
			m.add(t, cellBits, rest.at, span.End-rest.at)
		}
		rest.at = span.End
	}
}

// Count returns the number of marked records.
func (m *Marks) Count() (records int64) {
	for _, word := range m.words {
		records += int64(bits.OnesCount64(word))
	}
	return records
}

// Bytes lists the words that have any mark. Each is the number of empty words before it as a uvarint, and then its eight bytes.
func (m *Marks) Bytes() (encoded []byte) {
	var empty uint64
	for _, word := range m.words {
		if word == 0 {
			empty++
			continue
		}
		encoded, empty = le.AppendUint64(binary.AppendUvarint(encoded, empty), word), 0
	}
	return encoded
}

// Merge adds the [Marks.Bytes] of other marks of the same table.
func (m *Marks) Merge(encoded []byte) error {
	const mostWords = MostBytes / 32 // enough for two bits for each byte of the largest table
	for word := 0; len(encoded) > 0; word++ {
		empty, width := binary.Uvarint(encoded)
		if width <= 0 || len(encoded) < width+8 || word > mostWords || empty > uint64(mostWords-word) {
			return wire.ErrMalformed
		}
		word += int(empty)
		m.grow(word + 1)
		m.words[word] |= le.Uint64(encoded[width:])
		encoded = encoded[width+8:]
	}
	return nil
}
