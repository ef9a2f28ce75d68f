package codec

import (
	"bytes"
	"encoding/binary"
	"testing"
)

func TestVarintsAreThoseOfTheLibrary(t *testing.T) {
	for bit := range 64 {
		for _, n := range []uint64{1<<bit - 1, 1 << bit, 1<<bit + 1, 0x9e3779b97f4a7c15 >> bit} {
			for spare := range 6 {
				want := binary.AppendUvarint([]byte("x"), n)
				if got := appendUvarint(append(make([]byte, 0, 1+spare), 'x'), n); !bytes.Equal(got, want) {
					t.Fatalf("%d became %x, and not %x", n, got, want)
				}
				after := bytes.Repeat([]byte{0xff}, spare)
				if got, rest := cutUvarint(append(want[1:], after...)); got != n || !bytes.Equal(rest, after) {
					t.Fatalf("%d came back as %d, before %x", n, got, rest)
				}
			}
		}
	}
}
