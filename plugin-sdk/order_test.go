package sdk

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

// An orderPair is two values of one field.
type orderPair struct {
	comparison  int
	write       func(a, b Order) (Order, Order)
	readsFirst  func(*OrderReader) bool
	readsAsZero func(*OrderReader) bool
}

func orderPairs[T any](draw func(*rand.Rand) T, compare func(T, T) int, sign int,
	write func(Order, T) Order, read func(*OrderReader) T,
) func(*rand.Rand) orderPair {
	return func(random *rand.Rand) orderPair {
		var zero T
		x, y := draw(random), draw(random)
		if random.IntN(3) == 0 {
			y = x // so that later fields decide
		}
		return orderPair{
			comparison:  sign * compare(x, y),
			write:       func(a, b Order) (Order, Order) { return write(a, x), write(b, y) },
			readsFirst:  func(r *OrderReader) bool { return compare(read(r), x) == 0 },
			readsAsZero: func(r *OrderReader) bool { return compare(read(r), zero) == 0 },
		}
	}
}

func drawAmong[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func drawInt(r *rand.Rand) int64 {
	return drawAmong(r, math.MinInt64, -1, 0, 1, math.MaxInt64, r.Int64N(600)-300, int64(r.Uint64()))
}

func drawUint(r *rand.Rand) uint64 { return uint64(drawInt(r)) }

func drawFloat(r *rand.Rand) float64 {
	size := drawAmong(r, 0, math.NaN(), math.Inf(1), math.SmallestNonzeroFloat64, math.MaxFloat64, r.Float64(), math.Float64frombits(r.Uint64()))
	return math.Copysign(size, drawAmong(r, 1.0, -1.0))
}

func drawTime(r *rand.Rand) time.Time {
	seconds := drawInt(r) - drawAmong[int64](r, 0, secondsBefore1970)
	return time.Unix(seconds, drawAmong(r, 0, 999_999_999, r.Int64N(1e9))).In(time.FixedZone("", 3600*r.IntN(12)))
}

func drawBytes(r *rand.Rand) []byte {
	b := make([]byte, r.IntN(5))
	for i := range b {
		b[i] = drawAmong[byte](r, 0, 1, 'a', 0xfe, 0xff)
	}
	return b
}

func drawText(r *rand.Rand) string { return string(drawBytes(r)) }

func TestOrderProperties(t *testing.T) {
	kinds := []func(*rand.Rand) orderPair{
		orderPairs(drawInt, cmp.Compare, 1, Order.Int, (*OrderReader).Int),
		orderPairs(drawInt, cmp.Compare, -1, Order.IntDesc, (*OrderReader).IntDesc),
		orderPairs(drawUint, cmp.Compare, 1, Order.Uint, (*OrderReader).Uint),
		orderPairs(drawUint, cmp.Compare, -1, Order.UintDesc, (*OrderReader).UintDesc),
		orderPairs(drawFloat, cmp.Compare, 1, Order.Float, (*OrderReader).Float),
		orderPairs(drawFloat, cmp.Compare, -1, Order.FloatDesc, (*OrderReader).FloatDesc),
		orderPairs(drawTime, time.Time.Compare, 1, Order.Time, (*OrderReader).Time),
		orderPairs(drawTime, time.Time.Compare, -1, Order.TimeDesc, (*OrderReader).TimeDesc),
		orderPairs(drawText, cmp.Compare, 1, Order.Text, (*OrderReader).Text),
		orderPairs(drawText, cmp.Compare, -1, Order.TextDesc, (*OrderReader).TextDesc),
		orderPairs(drawBytes, bytes.Compare, 1, Order.Bytes, (*OrderReader).Bytes),
		orderPairs(drawBytes, bytes.Compare, -1, Order.BytesDesc, (*OrderReader).BytesDesc),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		fields := make([]orderPair, 1+random.IntN(4))
		var a, b Order
		want := 0
		for i := range fields {
			fields[i] = drawAmong(random, kinds...)(random)
			a, b = fields[i].write(a, b)
			want = cmp.Or(want, fields[i].comparison)
		}
		if got := bytes.Compare(a, b); got != want {
			t.Fatalf("%x against %x = %d, want %d", a, b, got, want)
		}
		whole, cut := ReadOrder(a), ReadOrder(a[:random.IntN(len(a))])
		for i, field := range fields {
			if !field.readsFirst(whole) || whole.Err() != nil {
				t.Fatalf("field %d of %x does not read back: %v", i, a, whole.Err())
			}
			if zero := field.readsAsZero(cut); cut.Err() != nil && !zero {
				t.Fatalf("field %d of %x has a value after a failure", i, a)
			}
		}
		if !errors.Is(cut.Err(), errOrderShort) {
			t.Fatalf("%x cut short: error = %v", a, cut.Err())
		}
	}
}

func TestOrderEncodingIsFixed(t *testing.T) {
	const want = "\x7f\xff\xff\xff\xff\xff\xff\xfe" + "a\x00\xff\x00\x01" + "\x9d\xff\xfe" + "\xbf\xf0\x00\x00\x00\x00\x00\x00" +
		"\x80\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x05"
	if got := Order(nil).Int(-2).Text("a\x00").TextDesc("b").Float(1).Time(time.Time{}.Add(5)); string(got) != want {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestOrderReaderRejectsMalformedFields(t *testing.T) {
	text, instant := ReadOrder([]byte("a\x00\x02\x00\x01")), ReadOrder(bytes.Repeat([]byte{0xff}, 12))
	if got := text.Text(); got != "" || !errors.Is(text.Err(), errOrderMalformed) {
		t.Errorf("text = %q, %v", got, text.Err())
	}
	if got := instant.Time(); !got.IsZero() || !errors.Is(instant.Err(), errOrderMalformed) {
		t.Errorf("time = %v, %v", got, instant.Err())
	}
}

func TestReusedOrderAllocatesNothing(t *testing.T) {
	var o Order
	name := bytes.Repeat([]byte("a\x00"), 50)
	text := string(name)
	if n := testing.AllocsPerRun(10, func() { o = o[:0].Int(1).TextDesc(text).Bytes(name).Float(2).TimeDesc(time.Time{}) }); n != 0 {
		t.Errorf("%v allocations, want 0", n)
	}
}
