// Package snappy decodes Snappy's blocks. A page of numbers in Parquet has a literal and a copy for every eight bytes or so, so on
// amd64 a loop that is tuned for such short elements replaces the library. BenchmarkDecode compares the two.
package snappy

import (
	"errors"

	"github.com/klauspost/compress/s2"
)

var errCorrupt = errors.New("corrupt Snappy data")

// Decode returns the length that a block says it has, and decodes the block if that is the length of out.
func Decode(out, block []byte) (int, error) {
	size, err := s2.DecodedLen(block)
	if err == nil && size == len(out) {
		err = decode(out, block)
	}
	return size, err
}

func decodePortably(out, block []byte) error {
	if _, err := s2.Decode(out, block); err != nil {
		return errCorrupt
	}
	return nil
}
