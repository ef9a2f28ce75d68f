// Plugin serves the jobs of the script tests. A spec chooses one with entry.
package main

import (
	"fmt"
	"iter"
	"os"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

func main() {
	sdk.Serve(
		// A word count that goes wrong as [params] says: see fault.
		sdk.Job{
			Name:        "words",
			Mapper:      &words{fault{role: "map"}},
			Combiner:    &sum{fault{role: "combine"}},
			Reducer:     &sum{fault{role: "reduce"}},
			Partitioner: &byLength{fault{role: "partition"}},
		},
		sdk.Job{Name: "describe", Mapper: sdk.MapFunc(describe)},
		sdk.Job{Name: "relay", Mapper: &relay{fault: fault{role: "map"}}, Reducer: &relay{fault: fault{role: "reduce"}}},
		sdk.Job{Name: "descending", Reducer: sdk.ReduceFunc(descending)},
		sdk.Job{Name: "twice", Reducer: sdk.ReduceFunc(twice)},
		sdk.Job{Name: "tagged", Mapper: sdk.MapFunc(tagged)},
		sdk.Job{Name: "lookup", Mapper: sdk.MapFunc(lookUp)},
		sdk.Job{Name: "index", Mapper: &index{fault: fault{role: "map"}}},
		sdk.Job{Name: "edition", Mapper: &edition{fault{role: "map"}}, Partitioner: &edition{}},
	)
}

type words struct{ fault }

func (w *words) Map(t *sdk.Task, r *sdk.Record) error {
	for word := range sdk.Words(r.Value) {
		t.Counter("words").Add(1)
		t.EmitInt(word, 1)
		if err := w.onCall(word); err != nil {
			return err
		}
	}
	return nil
}

type sum struct{ fault }

func (s *sum) Reduce(t *sdk.Task, key []byte, values iter.Seq[[]byte]) error {
	var total int64
	for value := range values {
		n, err := sdk.Int(value)
		if err != nil {
			return err
		}
		total += n
	}
	t.Counter(s.role + " calls").Add(1)
	t.EmitInt(key, total)
	return s.onCall(key)
}

type byLength struct{ fault }

func (b *byLength) Partition(key []byte, partitions int) int {
	if b.onCall(key) != nil {
		return partitions
	}
	return len(key) % partitions
}

// describe emits what a mapper can see.
func describe(t *sdk.Task, r *sdk.Record) error {
	var params map[string]any
	if err := t.Params(&params); err != nil {
		return err
	}
	t.Emit(r.Value, fmt.Appendf(nil, "file=%q offset=%d params=%v greeting=%s", r.File(), r.Offset, params, os.Getenv("GREETING")))
	return nil
}
