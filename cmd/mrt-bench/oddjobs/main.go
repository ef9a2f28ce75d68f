// Oddjobs serves the jobs with which the benchmark tries to make mrt outgrow its memory.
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
	)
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
