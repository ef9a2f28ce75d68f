package rowout

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestNumbersAreWrittenAsStrconvWould(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	floats := []float64{0, math.Copysign(0, -1), 1e-6, 99999999.9999999, 99999999.99999999, 1e8, 0.1 + 0.2, 1e20}
	for range 200_000 {
		n := random.Int64N(int64(math.Pow10(1+random.IntN(18)))) * int64(1-2*random.IntN(2))
		if got, want := string(appendInt([]byte("x"), n)), "x"+strconv.FormatInt(n, 10); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if f := float64(n) / math.Pow10(random.IntN(10)); math.Abs(f) > 1e-6 {
			floats = append(floats, f, math.Nextafter(f, 0))
		}
	}
	for _, f := range floats {
		if got, want := string(appendFloat(nil, f, 64)), strconv.FormatFloat(f, 'f', -1, 64); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
}

func BenchmarkNumbers(b *testing.B) {
	line := make([]byte, 0, 64)
	for name, write := range map[string]func(n int64){
		"mrt":     func(n int64) { appendFloat(appendInt(line, n), float64(n)/1000, 64) },
		"strconv": func(n int64) { strconv.AppendFloat(strconv.AppendInt(line, n, 10), float64(n)/1000, 'f', -1, 64) },
	} {
		b.Run(name, func(b *testing.B) {
			for n := int64(0); b.Loop(); n = (n + 7919) % 10_000_000 {
				write(n)
			}
		})
	}
}
