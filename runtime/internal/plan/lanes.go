package plan

import (
	"math"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// mostLanes bounds the temporary files of a task, since each lane may keep a section's batches in one.
const mostLanes = 16

// HasSections reports whether a map task cuts a file into sections, for several mappers.
func (s *Stage) HasSections(task int) bool {
	isPipeline := s.Source != nil && s.Source.Kind == wire.Read
	return isPipeline && slices.ContainsFunc(s.Maps[task].Splits, func(split desc.Split) bool { return split.File.HasSections() })
}

// decodesOnItsOwnCore reports whether a pipeline has files to cut into sections, and so few of them that each file can
// have one worker for its decoder and another for a mapper.
func (p *Plan) decodesOnItsOwnCore(workers int) bool {
	streams := 0
	for f := range p.Files() {
		if f.HasSections() {
			streams++
		}
	}
	return streams > 0 && 2*streams <= workers && slices.ContainsFunc(p.Graph.Nodes, func(n wire.Node) bool { return n.Kind == wire.Read })
}

// withLongSlots doubles the size of the slots if the memory allows, so that a pause of the mapper does not stop the
// decoder at once. It is not used when every core is busy, since longer slots would then only miss the CPU's cache.
func (n requirements) withLongSlots(b Budget) Budget {
	n.slotDoublings = 1
	if long, fits := n.share(b.Memory, b.Workers); fits && long.Limits.Workspace >= 4*goodWorkspace && long.ForTables == b.ForTables {
		return long
	}
	return b
}

// laneCost is the memory of one more mapper, and of a buffer for the temporary file that holds its input or its output.
func laneCost(l desc.Limits) int64 {
	return l.TaskMemory + int64(wire.MappingSize(l.SlotSize)+wire.Slots*l.SlotSize)
}

// waveStages returns the stages of s's wave, which read their files at the same time. They include s.
func (s *Stage) waveStages() []*Stage {
	if s.wave == nil {
		return []*Stage{s}
	}
	return s.wave
}

func (s *Stage) bytesOfWave() (bytes int64) {
	for _, other := range s.waveStages() {
		bytes += other.Bytes
	}
	return bytes
}

// withLanes lets a large task of a stage run several mappers. The input of the stage's wave is divided evenly among the
// workers, and a task gets one lane for each such share that it reads.
func (b Budget) withLanes(l desc.Limits, s *Stage) desc.Limits {
	var largest int64
	for _, other := range s.waveStages() {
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
	for _, other := range s.waveStages() {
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
	// Other tasks keep those workers busy at first, so their memory is not free. There are fewer extra mappers than
	// workers, so each workspace gives up the memory for one.
	with.Workspace -= int(laneCost(l))
	if int64(with.Workspace) < max(goodWorkspace, s.Shuffle.SortBuffer, int64(s.Shuffle.MergeFactor)*spill.ReaderMemory) {
		return l
	}
	with.SortBuffer = min(l.SortBuffer, with.Workspace&^4095)
	return with
}
