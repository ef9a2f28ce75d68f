package plan

import (
	"math"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// mostLanes bounds the scratch space of a task, in which each lane may park a section.
const mostLanes = 16

// HasSections reports whether a map task cuts a file into sections, for several mappers.
func (s *Stage) HasSections(task int) bool {
	isPipeline := s.Source != nil && s.Source.Kind == wire.Read
	return isPipeline && slices.ContainsFunc(s.Maps[task].Splits, func(split desc.Split) bool { return split.File.HasSections() })
}

// decodesOnItsOwnCore reports whether a pipeline has files to cut into sections, and so few that each decoder has a mapper beside it.
func (p *Plan) decodesOnItsOwnCore(workers int) bool {
	streams := 0
	for f := range p.Files() {
		if f.HasSections() {
			streams++
		}
	}
	return streams > 0 && 2*streams <= workers && slices.ContainsFunc(p.Graph.Nodes, func(n wire.Node) bool { return n.Kind == wire.Read })
}

// withLongSlots doubles the slots, if the memory allows, so that a pause of the mapper does not stop the decoder at once.
// With every core busy, they would only miss the cache.
func (n needs) withLongSlots(b Budget) Budget {
	n.slotDoublings = 1
	if long, fits := n.share(b.Memory, b.Workers); fits && long.Limits.Workspace >= 4*goodWorkspace && long.ForTables == b.ForTables {
		return long
	}
	return b
}

// laneCost is the memory of one more mapper, and of a buffer through which its input or its output is parked.
func laneCost(l desc.Limits) int64 {
	return l.TaskMemory + int64(wire.MappingSize(l.SlotSize)+wire.Slots*l.SlotSize)
}

// beside returns the stages that read files side by side with one, and that one too.
func (s *Stage) beside() []*Stage {
	if s.wave == nil {
		return []*Stage{s}
	}
	return s.wave
}

func (s *Stage) bytesOfWave() (bytes int64) {
	for _, other := range s.beside() {
		bytes += other.Bytes
	}
	return bytes
}

// withLanes lets the tasks of a stage, and of those beside it, run a mapper for each worker whose share of their input they have.
func (b Budget) withLanes(l desc.Limits, s *Stage) desc.Limits {
	var largest int64
	for _, other := range s.beside() {
		largest = max(largest, other.Maps[0].Bytes)
	}
	workers := int(math.Round(float64(b.Workers) * float64(largest) / float64(s.bytesOfWave())))
	lanes, further := min(workers, mostLanes), 0
	if lanes < 2 {
		return l
	}
	with := l
	with.Lanes, with.LaneBytes = lanes, max(s.bytesOfWave()/int64(b.Workers), 1)
	tasks := 0
	for _, other := range s.beside() {
		tasks += len(other.Maps)
		for task, m := range other.Maps {
			if other.HasSections(task) {
				further += with.LanesFor(m.Bytes) - 1
			}
		}
	}
	if further == 0 {
		return l
	}
	// An idle worker has the memory for a mapper, and the decoder may take what is left of it.
	left := min(l.DecodeMemory, 2*l.DecodeMemory-laneCost(l))
	with.DecodeThreads = min(l.DecodeThreads, int(max(int64(workers)*left/decodeThreadCost, 0)))
	if tasks+further <= b.Workers {
		return with
	}
	// Other tasks keep those workers busy at first. There are fewer further mappers than workers, so each workspace pays for one.
	with.Workspace -= int(laneCost(l))
	if int64(with.Workspace) < max(goodWorkspace, s.Shuffle.SortBuffer, int64(s.Shuffle.MergeFactor)*spill.ReaderMemory) {
		return l
	}
	with.SortBuffer = min(l.SortBuffer, with.Workspace&^4095)
	return with
}
