package wire

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestParseIntAgreesWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 100_000 {
		memory := make([]byte, 24)
		for i := range memory {
			memory[i] = byte('0' + random.IntN(10))
			if random.IntN(30) == 0 {
				memory[i] = "-+/: _\x00\xb0\xff"[random.IntN(9)]
			}
		}
		length := random.IntN(22)
		text := memory[:length:[]int{length, len(memory)}[random.IntN(2)]]
		want, err := strconv.ParseInt(string(text), 10, 64)
		if got, ok := ParseInt(text); ok != (err == nil) || ok && got != want {
			t.Fatalf("%q gave %d and %t", text, got, ok)
		}
	}
}
