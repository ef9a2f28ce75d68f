package collect

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mrt/mrt/internal/wire"
)

func TestDecodeShortEqualsThePortableOne(t *testing.T) {
	t.Parallel()
	random, slots, decoded := rand.New(rand.NewPCG(3, 4)), make([]slot, 1024), 0
	field := func(longest int) []byte {
		b := make([]byte, random.IntN(longest+1))
		for i := range b {
			b[i] = byte(random.Uint32())
		}
		return b
	}
	for range 2000 {
		var batch []byte
		for range random.IntN(20) {
			batch = wire.Append(batch, field(shortKey+1), field(random.IntN(21)/20), field(130))
		}
		batch = batch[:len(batch)-random.IntN(min(len(batch), 40)+1)]
		got, want := make([]keyLookup, 10), make([]keyLookup, 10)
		left, next := decodeShort(got, batch, 0, slots)
		wantLeft, wantNext := decodeShortPortably(want, batch, 0, slots)
		decoded += len(got) - left
		if left != wantLeft || next != wantNext || !slices.Equal(got, want) {
			t.Fatalf("%x: got %v up to %d, want %v up to %d", batch, got, next, want, wantNext)
		}
	}
	if decoded < 2000 {
		t.Errorf("only %d records were short", decoded)
	}
}
