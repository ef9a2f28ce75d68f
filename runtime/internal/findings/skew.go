package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/manifest"
)

// Skew is the kind of the finding that one reduce task had far more than the others.
const Skew = "skew"

func skew(m *manifest.Manifest, p, maps phase) *manifest.Finding {
	const tooLittleToMatter = 64 << 10
	if p.Kind != "reduce" || len(p.tasks) < 2 || p.Finished < p.Tasks {
		return nil
	}
	largest := slices.MaxFunc(p.tasks, func(a, b manifest.Task) int { return cmp.Compare(a.Bytes, b.Bytes) })
	var total int64
	for _, t := range p.tasks {
		total += t.Bytes
	}
	// With few tasks it is normal for one to have more than half, so it must also have 1.5 times an even share.
	share, others := float64(largest.Bytes)/float64(total), (total-largest.Bytes)/int64(len(p.tasks)-1)
	if (total < tooLittleToMatter || share <= max(0.5, 1.5/float64(len(p.tasks)))) && largest.Bytes < max(notableBytes, 3*others) {
		return nil
	}
	f := finding(Skew, "Skew",
		fmt.Sprintf("In the %s, %s had %.0f%% of the data: %s, and the other tasks %s on average.", p.name, largest.ID, 100*share, size(largest.Bytes), size(others)),
		"Try another reduce.tasks, or a partitioner that spreads the keys evenly.")
	heaviest := slices.IndexFunc(p.HeaviestKeys, func(k manifest.Key) bool { return k.Task == largest.ID })
	if heaviest >= 0 && p.HeaviestKeys[heaviest].Bytes > largest.Bytes/4 {
		key := p.HeaviestKeys[heaviest]
		f.Evidence += fmt.Sprintf(" The key %s alone brought %s.", key.Key, size(key.Bytes))
		f.Remedy = heavyKeyRemedy(m, p, maps) + " More reduce tasks will not split one key."
	} else if m.Pipeline != nil {
		f.Remedy = "Try another reduce.tasks."
	}
	return f
}

func heavyKeyRemedy(m *manifest.Manifest, reduces, maps phase) string {
	isJoin := func(j manifest.Join) bool { return j.Step == reduces.Stage }
	// A reducer that gives about as many records as it takes has nothing to combine.
	keepsRecords := 2*reduces.Counters[wire.ReduceOutputRecords] >= reduces.Counters[wire.ReduceInputRecords]
	switch {
	case m.Pipeline != nil && slices.ContainsFunc(m.Pipeline.Joins, isJoin):
		return "Filter that key out before the join, or raise pipeline.lookup_size until one side fits."
	case m.Pipeline != nil:
		return "Choose a finer key; or flow.Aggregate, which shrinks a key's rows before the shuffle."
	case maps.Inputs > 1:
		return "For a join, look the smaller side up in a side file, or use flow.Join, which spreads such a key over several tasks."
	case keepsRecords || maps.Counters[wire.CombineInputRecords] > 0:
		return "Spread that key over several, by adding a part of each record to it."
	}
	return "Add a combiner if the reduction is associative, or spread that key over several and add them up in a second stage."
}
