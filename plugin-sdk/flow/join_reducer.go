package flow

import (
	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
	"github.com/mrt/mrt/plugin-sdk/internal/tempfile"
)

// reducer returns the reduce function of a shuffled join. It buffers a key's right rows, which come first, and streams
// the left rows past them.
func (j *joiner[L, R, Out]) reducer() stages.Reduce {
	p, step, l := j.out.pipeline, j.out.step, new(L)
	rights := &valueSpool{file: tempfile.File{Dir: string(p.Task.Start().TempDir)}, budget: p.Budget() / 2}
	p.OnEnd(rights.file.Close)
	nextMatch := rights.next
	var rows [2]int64 // how many rows the current key has on each side
	copied := notCopied
	take := func(value []byte) bool {
		order := p.Task.Order()
		if order[0] == wire.RightRow {
			rows[wire.Right]++
			rights.add(value)
			return true
		}
		if rights.isEmpty() && (step.Join == wire.Inner || step.Join == wire.Semi) {
			return false
		}
		rows[wire.Left], copied = rows[wire.Left]+1, copiedSide(order)
		j.lefts.read(value, l)
		rights.rewind()
		return j.match(l, nextMatch, copied == wire.Left)
	}
	return func(key []byte, values call.ValueStream) error {
		p.Activity.Step, rows = step.Number, [2]int64{}
		rights.reset()
		values(take)
		if rows[wire.Left] == 0 || rows[wire.Right] == 0 {
			return nil
		}
		for side, count := range rows {
			if side == copied {
				step.Rows.Sides[side].Share(lookup.Hash(key), count)
			} else {
				step.Rows.Sides[side].Matched += count
			}
		}
		return nil
	}
}

const notCopied = -1

// copiedSide tells from a left row's order which side's rows of its key were copied to several tasks. The order is one
// byte long unless the key is hot.
func copiedSide(leftOrder []byte) int {
	switch {
	case len(leftOrder) == 1:
		return notCopied
	case leftOrder[0] == wire.CopiedLeftRow:
		return wire.Left
	}
	return wire.Right
}
