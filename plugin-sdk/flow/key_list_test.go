package flow

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/codec"
)

// testNumbering gives a list batches in which some keys panic, and compares the numbers that the rest get with a map's.
func testNumbering[K any](t *testing.T, keyOf func(n int) K) {
	c, err := codec.Key(reflect.TypeFor[K]())
	if err != nil {
		t.Fatal(err)
	}
	list := newKeyList(func(n *int) K {
		if *n < 0 {
			panic("no key")
		}
		return keyOf(*n)
	}, &keyCodec[K]{typedCodec: typedCodec[K]{Codec: c.Codec, isText: reflect.TypeFor[K]() == reflect.TypeFor[string](), allInts: c.AllInts}})
	var keys keyIndex
	keys.reset()
	random, activity, known, reference := rand.New(rand.NewPCG(1, 0)), new(wire.Activity), map[string]int32{}, typedCodec[K]{Codec: c.Codec}
	add := func(rows batch[int]) (rest batch[int]) {
		defer func() {
			if recover() != nil {
				rest = rows[activity.Row+1:]
			}
		}()
		list.add(activity, rows)
		return nil
	}
	for round := range 300 {
		var rows, good batch[int]
		var want []int32
		for range 1 + random.IntN(200) {
			n := random.IntN([]int{5, 3000}[round/100%2])
			if random.IntN(40) == 0 {
				rows = append(rows, item[int]{row: new(-1)})
				continue
			}
			key := string(reference.bytesOf(keyOf(n)))
			if _, seen := known[key]; !seen {
				known[key] = int32(len(known))
			}
			rows, good, want = append(rows, item[int]{row: &n}), append(good, item[int]{row: &n}), append(want, known[key])
		}
		for list.start(len(rows)); len(rows) > 0; {
			rows = add(rows)
		}
		if got := list.perRow(keys.findAll(nil, list.keys)); !slices.Equal(got, want) || !slices.Equal(list.rows, good) {
			t.Fatalf("%T, round %d: got %v, want %v", *new(K), round, got, want)
		}
	}
}

type triple struct {
	A, B int64
	C    int
}

func wantTheCodecsBytes[K any](t *testing.T, key K, allInts bool) {
	c, err := codec.Key(reflect.TypeFor[K]())
	if err != nil {
		t.Fatal(err)
	}
	quick, general := typedCodec[K]{Codec: c.Codec, allInts: c.AllInts, buffer: newRecordBuffer()}, typedCodec[K]{Codec: c.Codec}
	if got, want := quick.bytesOf(key), general.bytesOf(key); !slices.Equal(got, want) || c.AllInts != allInts {
		t.Errorf("%T has the bytes %x, want %x; taken for integers alone: %v", key, got, want, c.AllInts)
	}
}

func TestAKeyOfIntegersHasTheBytesThatItsCodecGives(t *testing.T) {
	wantTheCodecsBytes(t, int64(-5), true)
	wantTheCodecsBytes(t, triple{-1, 1 << 40, 7}, true)
	wantTheCodecsBytes(t, struct{ A, B uint64 }{1, 1 << 63}, false)
	wantTheCodecsBytes(t, struct{ A, B int32 }{1, -1}, true)
	wantTheCodecsBytes(t, int32(-5), true)
	wantTheCodecsBytes(t, struct{ A, B uint32 }{1, 1 << 31}, false)
	wantTheCodecsBytes(t, struct {
		A, B int32
		C    int64
	}{1, -2, 3}, false)
	wantTheCodecsBytes(t, struct {
		A int64
		B float64
	}{1, -2}, false)
}

func TestEqualKeysGetOneNumber(t *testing.T) {
	letters := strings.Repeat("abcdefg\x00hijklm", 300)
	text := func(n int) string { return letters[n:][:n%41] }
	type pair struct {
		Small int8
		A, B  string
	}
	var buffer []int
	testNumbering(t, text)
	testNumbering(t, func(n int) int16 { return int16(n) })
	testNumbering(t, func(n int) [3]int32 { return [3]int32{int32(n % 2), -int32(n % 3), int32(n / 6)} })
	testNumbering(t, func(n int) int64 { return int64(n - 3) })
	testNumbering(t, func(n int) triple { return triple{int64(n % 2), -int64(n % 3), n / 6} })
	testNumbering(t, func(n int) pair { return pair{int8(n % 2), text(n), text(n / 2)} })
	testNumbering(t, func(n int) []int { buffer = append(buffer[:0], n); return buffer })
}
