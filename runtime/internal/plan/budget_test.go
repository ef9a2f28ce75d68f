package plan

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/spill"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
	"github.com/mrt/mrt/runtime/spec"
)

func randomPlan(random *rand.Rand) *Plan {
	maybe := func(least, most int64) int64 { return []int64{spec.Auto, least + random.Int64N(most)}[random.IntN(2)] }
	role := func() spec.Role { return spec.Role{Plugin: []string{"", "plugin"}[random.IntN(2)]} }
	stage := spec.Stage{
		Inputs: []spec.Input{{Map: role()}}, Combine: role(), Reduce: role(),
		Shuffle: spec.Shuffle{SortBuffer: maybe(1024, 99*mib), MergeFactor: int(maybe(2, 200))},
	}
	stages := []*Stage{{Stage: &stage, Reduces: 4, Files: [][]desc.InputFile{{{Path: []string{"a", "a.gz"}[random.IntN(2)]}}}}}
	return &Plan{
		Spec:  &spec.Spec{Runtime: spec.Runtime{Workers: int(maybe(1, 16)), TaskMemory: maybe(mib, 99*mib), MaxRecord: maybe(1, 20*mib), Memory: spec.Auto}},
		Graph: new(wire.Pipeline), Listed: stages, Stages: stages,
	}
}

func TestSharesNeverExceedTheBudget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		p := randomPlan(random)
		m := Machine{Cores: 1 + random.IntN(64), Memory: 4<<30 + random.Int64N(1<<(20+random.IntN(20))), OpenFiles: 256 << random.IntN(8)}
		b, err := p.Budget(m)
		st.Must(t, err)
		n, l := p.requirements(), b.For(p.Stages[0])
		attempt := int64(l.Workspace) + n.attempt + int64(n.children)*(l.TaskMemory+int64(wire.MappingSize(l.SlotSize)))
		memory := n.host + recordCopies*int64(l.MaxRecord) + int64(b.Workers)*attempt
		files := hostFiles + b.Workers*(attemptFiles+n.children*childFiles+l.MergeFactor)
		if memory > m.Memory/4 || files > m.OpenFiles || l.SortBuffer > l.Workspace || l.MergeFactor < 2 || l.MergeFactor*spill.ReaderMemory > l.Workspace {
			t.Fatalf("on %+v, %d workers with %+v take %d bytes and %d files", m, b.Workers, l, memory, files)
		}
	}
}

func TestIdleCodeTakesFromTheWorkspaceAndRefusesNoJob(t *testing.T) {
	n := requirements{host: hostCost, attempt: attemptCost, runtime: spec.Runtime{MaxRecord: mib}}
	for memory, want := range map[int64]int{64: 21, 32: 8, 23: 2} {
		if b, fits := n.share(memory*mib, 1); !fits || b.Limits.Workspace != want*mib {
			t.Errorf("%d MiB leave a workspace of %d bytes (fits: %t), want %d MiB", memory, b.Limits.Workspace, fits, want)
		}
	}
}

func TestSortKeysLeaveRoomToMergeTwoOfTheLongestRecords(t *testing.T) {
	b, _ := requirements{host: hostCost, attempt: attemptCost, sortKeys: true, runtime: spec.Runtime{MaxRecord: spec.Auto}}.share(64*mib, 1)
	if withSortKey := 2 * b.Limits.MaxRecord; b.Limits.Workspace < 2*(withSortKey+spill.ReaderMemory) {
		t.Errorf("the workspace is too small in %+v", b.Limits)
	}
}

func TestRoomToMergeIsNotTakenFromTheDecodersWindows(t *testing.T) {
	n := requirements{host: hostCost, attempt: attemptCost + decoderCost, window: 27 * mib, sortKeys: true, runtime: spec.Runtime{MaxRecord: spec.Auto}}
	if b, _ := n.share(512*mib, 4); b.Limits.Workspace != 29*mib {
		t.Errorf("the workspace has %d bytes, want 29 MiB", b.Limits.Workspace)
	}
}

func TestRefusalsNameTheLeastThatWorks(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for pattern, try := range map[string]func(*Plan, int) error{
		`needs at least (\d+)MiB`: func(p *Plan, n int) error {
			p.Spec.Runtime.Memory = int64(n) * mib
			_, err := p.Budget(Machine{Cores: 8, OpenFiles: 1024})
			return err
		},
		`needs (\d+) open files`: func(p *Plan, n int) error {
			_, err := p.Budget(Machine{Cores: 8, Memory: 8 << 30, OpenFiles: n})
			return err
		},
	} {
		figure := regexp.MustCompile(pattern)
		for range 300 {
			p := randomPlan(random)
			refusal := fmt.Sprint(try(p, 1))
			match := figure.FindStringSubmatch(refusal)
			if match == nil {
				t.Fatalf("%q does not match %s", refusal, pattern)
			}
			least, _ := strconv.Atoi(match[1])
			if enough, less := try(p, least), try(p, least-1); enough != nil || less == nil {
				t.Fatalf("%s; with that: %v; with one less: %v", refusal, enough, less)
			}
		}
	}
}
