package plan

import (
	"maps"
	"math"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// hotKeys finds the keys of a join that have more than half a task's share of its bytes.
func (pl *pipeline) hotKeys(kind wire.JoinKind, s *Stage, inputs []Output, total int64) (hot []desc.HotKey) {
	weights := map[uint64][2]int64{}
	for _, o := range inputs {
		side := o.Segment().Sinks[o.Sink].Number
		for _, u := range o.Files() {
			if pl.results(u.Task) == nil {
				return nil
			}
			for _, key := range pl.results.File(u).Profile.Heavy {
				w := weights[key.Hash]
				w[side] += key.Bytes
				weights[key.Hash] = w
			}
		}
	}
	// A left join's copied rows count on a match, which the sample proves only for this round of a loop.
	mayDealRight := kind == wire.Inner || kind == wire.Outer && s.Piece.Later == nil
	share := float64(total) / float64(2*s.Reduces)
	for _, hash := range slices.Sorted(maps.Keys(weights)) {
		w, dealt := weights[hash], wire.Left
		if mayDealRight && w[wire.Right] > w[wire.Left] {
			dealt = wire.Right
		}
		if float64(max(w[wire.Left], w[wire.Right])) > share {
			hot = append(hot, desc.HotKey{Hash: hash, Dealt: dealt, Tasks: min(max(int(math.Ceil(2*float64(w[dealt])/share)), 1), s.Reduces)})
		}
	}
	return hot
}
