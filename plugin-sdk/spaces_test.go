package sdk

import (
	"math/rand/v2"
	"testing"
)

func TestSpaceMaskEqualsThePortableOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for length := range 200 {
		for _, values := range []int{40, 256} {
			text := make([]byte, length)
			for i := range text {
				text[i] = byte(random.IntN(values))
			}
			for base := 0; base <= length; base += 64 {
				if got, want := spaceMask(text, base), spaceMaskPortably(text, base); got != want {
					t.Fatalf("%q from %d: got %064b, want %064b", text, base, got, want)
				}
			}
		}
	}
}
