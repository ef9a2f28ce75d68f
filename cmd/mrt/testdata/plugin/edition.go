package main

import (
	"os"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

// An edition is the digit that a script has appended to this binary, to have other code without a
// build. It is what each word counts for, and it moves every key to another part.
type edition struct{ fault }

func (e *edition) Map(t *sdk.Task, r *sdk.Record) error {
	for word := range sdk.Words(r.Value) {
		t.EmitInt(word, int64(editionNumber()))
		if err := e.onCall(word); err != nil {
			return err
		}
	}
	return nil
}

func (*edition) Partition(_ []byte, partitions int) int { return editionNumber() % partitions }

func editionNumber() int {
	self, err := os.ReadFile(os.Args[0])
	if err != nil {
		panic(err)
	}
	return int(self[len(self)-1] - '0')
}
