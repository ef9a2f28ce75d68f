// Index lists, for each word, the ids of the JSON Lines documents whose "text" holds it.
package main

import (
	"iter"
	"strconv"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

// idsPerLine bounds the reducer's memory, however common a word is.
const idsPerLine = 1000

var job = sdk.Job{Mapper: sdk.MapFunc(postings), Reducer: sdk.ReduceFunc(list)}

func main() { sdk.Serve(job) }

func postings(t *sdk.Task, r *sdk.Record) error {
	id, err := sdk.JSON(r.Value).Int("id")
	if err != nil {
		return err
	}
	text, err := sdk.JSON(r.Value).Text("text")
	if err != nil {
		return err
	}
	order := sdk.Order{}.Int(id)
	for word := range sdk.Words(text) {
		t.EmitOrdered(word, order, nil)
	}
	return nil
}

func list(t *sdk.Task, word []byte, postings iter.Seq[[]byte]) error {
	var line []byte
	var ids, previous int64
	for range postings {
		order := sdk.ReadOrder(t.Order())
		id := order.Int()
		if ids > 0 && id == previous {
			continue
		}
		if ids == idsPerLine {
			t.Emit(word, line[1:])
			line, ids = line[:0], 0
		}
		line = strconv.AppendInt(append(line, ','), id, 10)
		ids, previous = ids+1, id
	}
	t.Emit(word, line[1:])
	return nil
}
