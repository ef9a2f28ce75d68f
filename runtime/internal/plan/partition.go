package plan

import (
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// partition chooses the number of a stage's reduce tasks. For a join it also chooses the hot keys, and whether to use
// hash tables.
func (p *Plan) partition(s *Stage, results Results) {
	if s.Planned.Kept != nil {
		s.Kept = p.facts.output(*s.Planned.Kept).Phase
		s.Reduces, s.HotKeys, s.Hashed = s.Kept.Stage.Reduces, s.Kept.Stage.HotKeys, s.Kept.Stage.Hashed
		return
	}
	n, bytes := p.Graph.Node(s.Planned.Shuffled()), s.expanded
	var inputs []SinkOutput
	if s.Planned.Map.From.Node == "" || s.Planned.Samples != nil {
		inputs = p.facts.outputs(slices.Concat(s.Planned.Inputs, s.Planned.Later, s.Planned.Samples))
		var records int64
		records, bytes = results.size(inputs...)
		if keys, known := results.keys(inputs); n.Folds && known {
			const usualAggregate, usualPartial, usualValues = 128, 32, 16 << 10 // bytes, including the key
			bytes = keys * usualAggregate
			if n.KeepsValues {
				bytes = min(keys*usualValues, max(bytes, p.readBytes()))
			} else if s.Planned.Samples != nil {
				s.mergeSmallTasks(records / max(keys, 1))
				bytes = max(bytes, min(records, keys*int64(len(s.Maps)))*usualPartial)
			}
		}
	}
	s.chooseReduces(bytes, p.bytesPerTask(bytes))
	if n.Kind == wire.Join && n.Spread == wire.ByKey && s.Reduces > 1 {
		s.HotKeys = results.hotKeys(n.Join, s, inputs, bytes)
	}
	if n.Kind == wire.Join && s.Planned.Samples != nil && s.HotKeys == nil {
		s.chooseHashed(n.Join, results, inputs)
	}
}

// chooseHashed makes a join use hash tables in place of the sort, if one of its sides can be partitioned into tables
// that fit in any budget.
func (s *Stage) chooseHashed(kind wire.JoinKind, results Results, inputs []SinkOutput) {
	const mostTasks = 1024 // with more, each task would read too little of each map output
	var sizes [2]int64
	for _, o := range inputs {
		sizes[o.Port().Number] += lookup.Size(results.size(o))
	}
	hashed, size := desc.RightHashed, sizes[wire.Right]
	if kind == wire.Inner && sizes[wire.Left] < size {
		hashed, size = desc.LeftHashed, sizes[wire.Left]
	}
	tasks := 1 << bits.Len64(uint64(size/desc.PartitionTable))
	if s.ReduceTasks == spec.Auto && tasks <= mostTasks {
		s.Reduces = max(s.Reduces, tasks)
	}
	if size <= int64(s.Reduces)*desc.PartitionTable {
		s.Hashed = hashed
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

// hotKeys finds the keys of a join that have more than half of one task's even share of the join's bytes.
func (r Results) hotKeys(kind wire.JoinKind, s *Stage, inputs []SinkOutput, total int64) (hot []desc.HotKey) {
	weights := map[uint64][2]int64{}
	for _, o := range inputs {
		side := o.Port().Number
		for _, u := range o.Files() {
			if r(u.Task) == nil {
				return nil
			}
			for _, key := range r.profileOf(u).Heavy {
				w := weights[key.Hash]
				w[side] += key.Bytes
				weights[key.Hash] = w
			}
		}
	}
	// If the right rows are spread, the left rows are copied to every task. A left join can allow that only if each
	// copy is sure to find a match. A sample does not prove that, and the rows of one round do not prove it for a
	// loop's later rounds.
	mayDealRight := kind == wire.Inner || kind == wire.Outer && s.Planned.Later == nil && s.Planned.Samples == nil
	share := float64(total) / float64(2*s.Reduces)
	for _, hash := range slices.Sorted(maps.Keys(weights)) {
		w, spread := weights[hash], wire.Left
		if mayDealRight && w[wire.Right] > w[wire.Left] {
			spread = wire.Right
		}
		if float64(max(w[wire.Left], w[wire.Right])) > share {
			hot = append(hot, desc.HotKey{Hash: hash, SpreadSide: spread, Tasks: min(max(int(math.Ceil(2*float64(w[spread])/share)), 1), s.Reduces)})
		}
	}
	return hot
}
