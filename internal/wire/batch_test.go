package wire_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/mrt/mrt/internal/wire"
)

// readRecord reads the layout as the package's documentation gives it.
func readRecord(batch []byte) (fields [][]byte, rest []byte, ok bool) {
	r := bytes.NewBuffer(batch)
	var lengths [3]uint64
	for i := range lengths {
		var err error
		if lengths[i], err = binary.ReadUvarint(r); err != nil {
			return nil, nil, false
		}
	}
	for _, n := range lengths {
		if n > uint64(r.Len()) {
			return nil, nil, false
		}
		fields = append(fields, r.Next(int(n)))
	}
	return fields, r.Bytes(), true
}

func FuzzCut(f *testing.F) {
	two := wire.Append(wire.Append(nil, []byte("hi"), nil, []byte("1")), nil, []byte("order"), make([]byte, 128))
	for _, seed := range [][]byte{{}, {0, 0}, {0, 0, 0}, {1, 0, 0}, {0x80, 0, 0, 0}, two, two[:len(two)-1], append(binary.AppendUvarint(nil, 1<<64-1), 1, 0)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, batch []byte) {
		for at := 0; ; {
			span := wire.Cut(batch, at)
			want, rest, ok := readRecord(batch[at:])
			if span.Valid() != ok {
				t.Fatalf("at %d: valid is %v, want %v", at, span.Valid(), ok)
			}
			if !ok {
				return
			}
			key, order, value := span.Fields(batch)
			if !slices.EqualFunc([][]byte{key, order, value}, want, bytes.Equal) || span.End != len(batch)-len(rest) {
				t.Fatalf("at %d: got %q %q %q ending at %d, want %q", at, key, order, value, span.End, want)
			}
			if got, want := wire.Size(len(key), len(order), len(value)), len(wire.Append(nil, key, order, value)); got != want {
				t.Fatalf("at %d: Size is %d, want %d", at, got, want)
			}
			at = span.End
		}
	})
}
