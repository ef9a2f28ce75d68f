// Oddjobs serves the benchmark's jobs that try to make mrt outgrow its memory, or that fail on some records.
package main

import (
	"iter"
	"math/rand/v2"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

var hotKey = []byte("hot")

func main() {
	sdk.Serve(
		sdk.Job{Name: "one-key", Mapper: sdk.MapFunc(underOneKey), Reducer: sdk.ReduceFunc(totalLength)},
		sdk.Job{Name: "stop-early", Reducer: sdk.ReduceFunc(firstLength)},
		sdk.Job{Name: "flood", Mapper: sdk.MapFunc(flood)},
		sdk.Job{Name: "drop-some", Mapper: wordsOfMost(func() {})},
		sdk.Job{Name: "panic-on-some", Mapper: wordsOfMost(func() { panic("a bad line") })},
	)
}

// wordsOfMost returns a mapper that counts words. For one line in each 100 kB, it calls instead in place of that.
func wordsOfMost(instead func()) sdk.MapFunc {
	const every = 100_000
	return func(t *sdk.Task, r *sdk.Record) error {
		if r.Offset%every+int64(len(r.Value))+1 >= every {
			instead()
			return nil
		}
		for word := range sdk.Words(r.Value) {
			t.EmitInt(word, 1)
		}
		return nil
	}
}

func underOneKey(t *sdk.Task, r *sdk.Record) error {
	t.Emit(hotKey, r.Value)
	return nil
}

// flood emits as many bytes as its record says. They are random, so that compression does not hide them.
func flood(t *sdk.Task, r *sdk.Record) error {
	left, err := sdk.Int(r.Value)
	random, value := rand.NewChaCha8([32]byte{}), make([]byte, 100)
	for ; err == nil && left > 0; left -= int64(len(value)) {
		_, err = random.Read(value)
		t.Emit(hotKey, value[:min(left, int64(len(value)))])
	}
	return err
}

func totalLength(t *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
	var total int64
	for value := range values {
		total += int64(len(value))
	}
	t.EmitInt(key, total)
	return nil
}

func firstLength(t *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
	for value := range values {
		t.EmitInt(key, int64(len(value)))
		break
	}
	return nil
}
