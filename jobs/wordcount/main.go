// Wordcount counts how often each word occurs.
package main

import (
	"iter"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

var job = sdk.Job{Mapper: sdk.MapFunc(words), Combiner: sdk.ReduceFunc(sum), Reducer: sdk.ReduceFunc(sum)}

func main() { sdk.Serve(job) }

func words(t *sdk.Task, r *sdk.Record) error {
	for w := range sdk.Words(r.Value) {
		t.EmitInt(w, 1)
	}
	return nil
}

func sum(t *sdk.Task, word []byte, counts iter.Seq[[]byte]) error {
	var total int64
	for count := range counts {
		n, err := sdk.Int(count)
		if err != nil {
			return err
		}
		total += n
	}
	t.EmitInt(word, total)
	return nil
}
