package plan

import (
	"maps"
	"math"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// partition decides how a stage's maps share their records out.
func (p *Plan) partition(s *Stage, results Results) {
	if s.Piece.Kept != nil {
		s.Kept = p.facts.output(*s.Piece.Kept).Phase
		s.Reduces, s.HotKeys = s.Kept.Stage.Reduces, s.Kept.Stage.HotKeys
		return
	}
	n, bytes := p.Graph.Node(s.Piece.Shuffled()), s.expanded
	inputs := p.facts.outputs(slices.Concat(s.Piece.Inputs, s.Piece.Later))
	if s.Piece.Map.From.Node == "" {
		_, bytes = results.size(inputs...)
		if keys, known := results.keys(inputs); n.Folds && known {
			const usualAggregate, usualValues = 128, 16 << 10 // bytes, with its key
			if bytes = keys * usualAggregate; n.KeepsValues {
				bytes = min(keys*usualValues, max(bytes, p.readBytes()))
			}
		}
	}
	s.chooseReduces(bytes)
	if n.Kind == wire.Join && s.Reduces > 1 {
		s.HotKeys = results.hotKeys(n.Join, s, inputs, bytes)
	}
}

// readBytes returns about how much all of a pipeline's steps read from files.
func (p *Plan) readBytes() (bytes int64) {
	for i := range p.Graph.Nodes {
		if n := &p.Graph.Nodes[i]; n.Kind == wire.Read {
			bytes += p.facts.InputBytes(n)
		}
	}
	return bytes
}

// keys estimates the number of different keys in some partial aggregates.
func (r Results) keys(outputs []Output) (keys int64, known bool) {
	var all desc.Profile
	for _, o := range outputs {
		for _, u := range o.Files() {
			if r(u.Task) == nil {
				return 0, false
			}
			for _, hash := range r.File(u).Profile.Least {
				all.AddLeast(hash)
			}
		}
	}
	return all.Keys(), true
}

// hotKeys finds the keys of a join that have more than half a task's share of its bytes.
func (r Results) hotKeys(kind wire.JoinKind, s *Stage, inputs []Output, total int64) (hot []desc.HotKey) {
	weights := map[uint64][2]int64{}
	for _, o := range inputs {
		side := o.Port().Number
		for _, u := range o.Files() {
			if r(u.Task) == nil {
				return nil
			}
			for _, key := range r.File(u).Profile.Heavy {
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
