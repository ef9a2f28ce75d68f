package plan

import (
	"slices"
	"testing"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

func TestLanesFollowATasksShareOfTheInput(t *testing.T) {
	for _, c := range []struct {
		name         string
		source       wire.NodeKind
		content      filetype.Type
		workspace    int
		sizes, lanes []int64
		pays         bool // each workspace gives up the memory of a lane
	}{
		{"one file", wire.Read, filetype.Gzip, 99 * mib, []int64{400}, []int64{4}, false},
		{"a large and a small file", wire.Read, filetype.Gzip, 99 * mib, []int64{300, 100}, []int64{3, 1}, false},
		{"no idle worker", wire.Read, filetype.Gzip, 99 * mib, []int64{370, 10, 10, 10}, []int64{4, 1, 1, 1}, true},
		{"no idle worker and no memory", wire.Read, filetype.Gzip, 9 * mib, []int64{370, 10, 10, 10}, []int64{1, 1, 1, 1}, false},
		{"a plain file", wire.Read, filetype.Plain, 99 * mib, []int64{400}, []int64{1}, false},
		{"a mapper on bytes", wire.Mappers, filetype.Gzip, 99 * mib, []int64{400}, []int64{1}, false},
	} {
		s := &Stage{Stage: &spec.Stage{Shuffle: spec.Shuffle{SortBuffer: spec.Auto}}, Source: &wire.Node{Kind: c.source}}
		for _, size := range c.sizes {
			splits := []desc.Split{{File: &desc.InputFile{Content: c.content, Size: size}, Length: size}}
			s.Maps, s.Bytes = append(s.Maps, Map{Read: desc.Read{Splits: splits}, Bytes: size}), s.Bytes+size
		}
		b := Budget{Workers: 4, Limits: desc.Limits{Workspace: c.workspace, SortBuffer: c.workspace, TaskMemory: 10 * mib, SlotSize: mib, DecodeMemory: 64 * mib}}
		l := b.For(s)
		var lanes []int64
		for _, size := range c.sizes {
			lanes = append(lanes, int64(l.LanesFor(size)))
		}
		workspace := c.workspace
		if c.pays {
			workspace -= int(laneCost(l))
		}
		if !slices.Equal(lanes, c.lanes) || l.Workspace != workspace || l.SortBuffer > workspace {
			t.Errorf("%s: lanes %v, workspace %d and sort buffer %d, want lanes %v and workspace %d", c.name, lanes, l.Workspace, l.SortBuffer, c.lanes, workspace)
		}
	}
}

func TestSlotsAreLongerWhileEachDecoderHasACoreToSpare(t *testing.T) {
	slotSize := func(files int, memory int64) int {
		stage := &Stage{Stage: &spec.Stage{}, Files: [][]desc.InputFile{slices.Repeat([]desc.InputFile{{Content: filetype.Gzip}}, files)}}
		p := &Plan{
			Spec:  &spec.Spec{Runtime: spec.Runtime{Workers: 2, TaskMemory: spec.Auto, MaxRecord: spec.Auto}},
			Graph: &wire.Pipeline{Nodes: []wire.Node{{Kind: wire.Read}}}, Listed: []*Stage{stage},
		}
		b, err := p.BudgetOf(Machine{Cores: 2, Memory: 1 << 32, OpenFiles: 1024}, memory, 2)
		if err != nil {
			t.Fatal(err)
		}
		return b.Limits.SlotSize
	}
	for memory, times := range map[int64]int{512 * mib: 2, 96 * mib: 1} {
		if one, two := slotSize(1, memory), slotSize(2, memory); one != times*two {
			t.Errorf("with %d MiB, a slot has %d bytes for one file and %d for two, want %d times as many", memory/mib, one, two, times)
		}
	}
}
