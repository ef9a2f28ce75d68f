package job

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/dustin/go-humanize"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
)

const manifestFile = "manifest.json"

func (d *driver) manifest() *Manifest {
	m := &Manifest{
		Version: manifestVersion, ID: d.dir.ID, Name: d.spec.Name, Error: d.message, Warnings: slices.Clone(d.warnings),
		Spec: d.spec.Path, Output: d.spec.Output.Path, Started: d.started, Workers: d.workers, Memory: d.budget.Memory,
		PeakScratch: d.peakScratch, Counters: map[string]int64{}, Steps: map[string]float64{}, Tasks: []Task{}, Swaps: slices.Clip(d.swaps),
	}
	m.finish(d.state)
	for _, stage := range d.plan.Stages {
		m.InputBytes += stage.Bytes
	}
	total := 0
	for _, ph := range d.phases {
		total += len(ph.tasks)
	}
	m.Tasks = slices.Grow(m.Tasks, total)
	for _, name := range wire.EngineCounters {
		m.Counters[name] = 0
	}
	var steps [meter.Steps]time.Duration
	for _, ph := range d.phases {
		if ph.kind == task.Sample {
			continue
		}
		p := d.progressOf(ph)
		p.Counters, p.HeaviestKeys = map[string]int64{}, heaviestKeys(ph)
		m.Phases = append(m.Phases, p)
		for _, n := range ph.tasks {
			m.Tasks = append(m.Tasks, d.account(n))
			if n.result == nil {
				continue
			}
			for name, count := range n.result.Counters {
				m.Counters[name] += count
				p.Counters[name] += count
			}
			for step, spent := range n.result.Times {
				if !n.reused {
					steps[step] += spent
				}
			}
		}
		if warning := skew(ph); warning != "" {
			m.Warnings = append(m.Warnings, warning)
		}
	}
	m.Warnings = append(m.Warnings, d.unreadParams()...)
	if d.swapProblem != "" && d.state.live() {
		m.Warnings = append(m.Warnings, d.swapProblem)
	}
	for step, spent := range steps {
		m.Steps[meter.Step(step).String()] = seconds(max(spent, 0))
	}
	return m
}

func (d *driver) account(n *node) Task {
	t := Task{
		ID: n.id(), Stage: n.phase.stage.Name, Kind: string(n.phase.kind), State: Pending,
		Attempts: n.attempts(), History: slices.Clip(n.history),
	}
	if n.phase.kind == task.Map {
		t.Bytes = n.phase.stage.Maps[n.number].Bytes
	}
	switch {
	case n.result != nil:
		t.State, t.Binaries, t.Reused = Succeeded, n.result.Binaries, n.reused
		t.Bytes = n.result.Counters[wire.BytesRead] + n.result.Counters[wire.ReduceInputBytes]
	case n.current != nil && !n.current.adopting:
		t.State, t.Binaries = Running, n.current.description.Origin.Binaries
		t.Attempts++
		t.History = append(t.History, d.record(n.current, outcomeRunning, nil))
	default:
		if t.Binaries = d.binaries(n); n.stuck != "" {
			t.State = Failed
		} else if !d.state.live() && len(n.history) > 0 {
			t.State = Killed
		}
	}
	if t.Binaries == nil {
		t.Binaries = map[string]string{}
	}
	return t
}

func (d *driver) record(a *attempt, outcome string, f *task.Failure) Attempt {
	r := Attempt{Worker: a.worker.Number, Node: a.worker.Node, Start: seconds(a.started.Sub(d.started)), End: seconds(time.Since(d.started)), Outcome: outcome}
	if f != nil {
		r.Failure = describeFailure(a.description, f)
	}
	return r
}

// bytes returns how much a task that has a result read.
func (n *node) bytes() int64 {
	return n.result.Counters[wire.BytesRead] + n.result.Counters[wire.ReduceShuffleBytes]
}

func (d *driver) progress() (phases []Phase) {
	for _, ph := range d.phases {
		if ph.kind != task.Sample {
			phases = append(phases, d.progressOf(ph))
		}
	}
	return phases
}

func (d *driver) progressOf(ph *phase) Phase {
	p := Phase{Stage: ph.stage.Name, Kind: string(ph.kind), Tasks: len(ph.tasks), Finished: ph.finished, Bytes: ph.stage.Bytes, BytesDone: ph.doneBytes}
	if ph.kind == task.Reduce {
		p.Bytes = 0
	}
	for _, need := range ph.needs {
		p.Bytes += need.runBytes
	}
	for a := range d.running {
		if a.node.phase == ph {
			p.Running++
			p.BytesDone += a.meter.Done.Load()
		}
	}
	if p.BytesDone = min(p.BytesDone, p.Bytes); ph.complete() {
		p.BytesDone = p.Bytes // which counts the runs' indexes too
	}
	return p
}

func keysOf(n *node) (keys []Key) {
	for _, w := range n.result.Heaviest {
		keys = append(keys, Key{quoted([]byte(w.Key)), n.id(), w.Records, w.Bytes})
	}
	return keys
}

func heaviestKeys(ph *phase) (keys []Key) {
	for _, n := range ph.tasks {
		if n.result != nil {
			keys = append(keys, keysOf(n)...)
		}
	}
	slices.SortStableFunc(keys, func(a, b Key) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return slices.Clip(keys[:min(len(keys), merge.HeavyKeys)])
}

// skew warns if one reduce task had most of a phase's data.
func skew(ph *phase) string {
	const tooLittleToMatter = 64 << 10
	if ph.kind != task.Reduce || len(ph.tasks) < 2 || !ph.complete() {
		return ""
	}
	size := func(n *node) int64 { return n.result.Counters[wire.ReduceInputBytes] }
	largest := slices.MaxFunc(ph.tasks, func(a, b *node) int { return cmp.Compare(size(a), size(b)) })
	var total int64
	for _, n := range ph.tasks {
		total += size(n)
	}
	// Of two tasks, one always has most.
	share := float64(size(largest)) / float64(total)
	if total < tooLittleToMatter || share <= max(0.5, 1.5/float64(len(ph.tasks))) {
		return ""
	}
	var keys []string
	for _, k := range keysOf(largest) {
		keys = append(keys, fmt.Sprintf("%s (%s)", k.Key, humanize.Bytes(uint64(k.Bytes))))
	}
	return fmt.Sprintf("skew: reduce task %s had %.0f%% of the data, and its heaviest keys are %s; add a combiner if the reduction is associative, or spread those keys over several and join them in a second stage",
		largest.id(), 100*share, strings.Join(keys[:min(len(keys), 3)], ", "))
}

// unreadParams warns of the keys that no plugin of a finished job read, which are likely misspelt.
func (d *driver) unreadParams() (warnings []string) {
	if !d.last().complete() {
		return nil
	}
	unread := map[string]bool{}
	for _, stage := range d.spec.Stages {
		var params map[string]toml.Primitive
		_, _ = toml.Decode(stage.Params, &params) // the spec wrote it
		for key := range params {
			unread[key] = true
		}
	}
	for _, ph := range d.phases {
		if len(ph.tasks) == 0 {
			return nil // its code never ran
		}
		for _, n := range ph.tasks {
			for _, key := range n.result.ParamsRead {
				delete(unread, key)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(unread)) {
		warnings = append(warnings, fmt.Sprintf("no plugin read params.%s: check its spelling, and the `toml:\"...\"` tags of what t.Params fills", key))
	}
	return warnings
}

// saveManifest stores the status for those who cannot ask the driver, at most a hundredth of the time.
func (d *driver) saveManifest() {
	start := time.Now()
	d.writeManifest(d.manifest())
	d.nextSave = time.Now().Add(max(time.Second, 100*time.Since(start)))
}

func (d *driver) writeManifest(m *Manifest) {
	_ = store.Replace(d.dir.Path(manifestFile), m.JSON()) // no result depends on it
}
