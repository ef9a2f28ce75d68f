package job

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/cachekey"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
	"github.com/mrt/mrt/runtime/spec"
)

// resultVersion is part of every data key. It rises when a correction changes what a task makes,
// so that results from before the correction are made again.
const resultVersion = 1

// openPhase describes a phase whose needs are complete, and gives its tasks their data keys.
func (g *graph) openPhase(ph *phase, budget plan.Budget) {
	s, stage := g.plan.Spec, ph.stage
	shared := &task.Phase{
		Kind: ph.kind, Code: g.code.of(ph.index, stage.Stage), Partitions: stage.Reduces, Shuffle: stage.Shuffle,
		Output: styleOf(s.Output), JobName: s.Name, Maps: len(stage.Maps), ToRun: stage != g.last().stage,
		Env: environment(s), WorkingDir: filepath.Dir(s.Path), Limits: budget.For(stage),
	}
	for i, in := range stage.Inputs {
		keyed := in.Stage != "" || in.Format == spec.KeyValue
		shared.Inputs = append(shared.Inputs, task.Input{Options: stage.Options(i, shared.Limits.MaxRecord), Tag: in.Tag, Keyed: keyed})
	}
	h := store.NewHasher().Int(resultVersion).Add(string(ph.kind))
	for _, need := range ph.needs {
		if need.kind == task.Sample {
			shared.Boundaries = need.tasks[0].result.Boundaries
		}
	}
	if ph.kind == task.Reduce {
		for _, r := range ph.needs[0].inInputOrder() {
			shared.Runs = append(shared.Runs, r.Path(r.Run()))
			shared.RunDigests = append(shared.RunDigests, r.Run().Sum)
			addResult(h, r)
		}
	}
	ph.shared, ph.open, ph.cursor = shared, true, 0
	ph.settings = g.settings(ph)
	common := h.Add(ph.settings...).Key()
	for _, n := range ph.tasks {
		n.data = n.dataKey(common)
	}
}

func styleOf(o spec.Output) output.Style {
	return output.Style{Format: o.Format, Separator: o.Separator, Compression: o.Compression, Named: o.Named, Folder: o.Folder}
}

// addResult adds a result that a task reads. Its digest is there for code that is not
// deterministic: tasks that read different runs of one map must not be mixed.
func addResult(h *store.Hasher, r *store.Result) { h.Keys(r.Data, r.Code).Int(int64(r.Run().Sum)) }

// settings lists what decides the results of all of a phase's tasks, beside their input and their code.
func (g *graph) settings(ph *phase) (settings []string) {
	add := func(f cachekey.Field, value string) { settings = append(settings, f.Set(value)) }
	shared := ph.shared
	add(cachekey.ReduceTasks, fmt.Sprint(shared.Partitions))
	if shared.Partitions > 0 {
		add(cachekey.SortBy, shared.Shuffle.SortBy)
		add(cachekey.PartitionBy, shared.Shuffle.PartitionBy)
		add(cachekey.FieldSeparator, shared.Shuffle.FieldSeparator)
	}
	if ph.kind == task.Map && shared.Partitions > 0 {
		add(cachekey.Partitioner, string(shared.Shuffle.Partitioner))
		add(cachekey.ShuffleCompression, string(shared.Shuffle.Compression))
		h := store.NewHasher()
		for _, b := range shared.Boundaries {
			h.Add(string(b))
		}
		add(cachekey.RangeBoundaries, h.Key().String())
		// This is data, not code, so that results partitioned by different code never mix.
		if shared.Shuffle.Partitioner == spec.ByPlugin {
			add(cachekey.PartitionerCode, addRole(store.NewHasher(), shared.Code.Partition).Add(shared.Code.Params).Add(shared.Env...).Keys(shared.Code.Side.Key).Key().String())
		}
	}
	add(cachekey.WritesOutput, fmt.Sprint(g.writesParts(ph)))
	if g.writesParts(ph) {
		add(cachekey.OutputFolder, shared.Output.Folder)
	}
	if g.writesParts(ph) || len(shared.Output.Named) > 0 {
		add(cachekey.OutputNamed, strings.Join(shared.Output.Named, "/"))
		add(cachekey.OutputCompression, string(shared.Output.Compression))
		add(cachekey.OutputFormat, string(shared.Output.Format))
		add(cachekey.OutputSeparator, shared.Output.Separator)
	}
	return settings
}

func (n *node) dataKey(common store.Key) store.Key {
	h := store.NewHasher().Keys(common)
	if n.phase.kind == task.Reduce {
		h.Int(int64(n.number))
	}
	for _, read := range n.reads() {
		in := n.phase.shared.Inputs[read.Input]
		o := in.Options
		windows, _ := read.Survey()
		h.Add(in.Tag, string(o.Format), o.Separator, o.Delimiter, fmt.Sprint(o.Header)).Int(int64(o.SkipRows), int64(len(windows)))
		for _, from := range n.upstream(read.Input) {
			addResult(h.Add(from.id()), from.result)
		}
		addSplits(h, windows)
	}
	return h.Key()
}

func addSplits(h *store.Hasher, splits []input.Split) *store.Hasher {
	for _, s := range splits {
		h.Add(s.File.Path).Int(s.Start, s.Length, s.File.Size, s.File.ModTime, s.File.ChangeTime, int64(s.File.Fingerprint))
	}
	return h
}

// A part is one role's share in a task.
type part struct {
	role wire.Role
	code task.Role
}

// parts lists the code that a task runs.
func (n *node) parts(code task.Code) (parts []part) {
	switch stage := n.phase.stage; n.phase.kind {
	case task.Sample:
		for _, m := range code.Maps {
			parts = append(parts, part{wire.Map, m})
		}
	case task.Map:
		parts = []part{{wire.Map, code.Maps[stage.Maps[n.number].Input]}, {wire.Combine, code.Combine}}
	case task.Reduce:
		role, reducer := code.Reducer()
		parts = []part{{role, reducer}}
	}
	return parts
}

func addRole(h *store.Hasher, r task.Role) *store.Hasher {
	if c := r.Command; c != nil {
		h.Int(int64(c.KeyFields), int64(len(c.Args))).Add(c.Args...).Add(c.Separator, c.InputSeparator).Keys(r.Scripts).Add(c.Settings()...)
	}
	return h.Add(r.Binary.SHA256, r.Entry, string(r.Builtin))
}

// codeKey returns the task's code key under one generation of the code.
func (g *graph) codeKey(n *node, c codebase) store.Key {
	code, h := c.of(n.phase.index, n.phase.stage.Stage), store.NewHasher()
	for _, p := range n.parts(code) {
		if addRole(h.Add(string(p.role)), p.code); p.code.Numbered {
			h.Int(int64(n.number), int64(len(n.phase.stage.Maps))).Add(g.plan.Spec.Name)
		}
	}
	return h.Keys(code.Side.Key).Add(code.Params).Add(environment(g.plan.Spec)...).Key()
}

// conditions returns what the task's result depends on beside its keys, under one generation of the code.
func (g *graph) conditions(n *node, c codebase) *store.Conditions {
	now := &store.Conditions{Limits: g.limits}
	for s := range n.splits {
		now.Inodes = append(now.Inodes, s.File.Inode)
	}
	for _, read := range n.planned() {
		if _, surveyed := read.Survey(); len(surveyed) > 0 {
			now.Surveyed = addSplits(store.NewHasher().Keys(now.Surveyed), surveyed).Key()
		}
	}
	code := c.of(n.phase.index, n.phase.stage.Stage)
	parts := n.parts(code)
	if n.phase.kind == task.Map {
		parts = append(parts, part{wire.Partition, code.Partition})
	}
	for _, p := range parts {
		if !p.code.External() {
			continue
		}
		now.Variables, now.Files = g.variables, union(now.Files, p.code.Reached)
		if p.code.Command == nil { // a command runs in a folder of its own
			now.WorkingDir = g.workingDir
		}
	}
	return now
}

// union shares a map where it can, since every task of a phase asks for the same.
func union(a, b map[string]store.Key) map[string]store.Key {
	if len(a) == 0 {
		return b
	}
	if len(b) > 0 {
		a = maps.Clone(a)
		maps.Copy(a, b)
	}
	return a
}

// binaries returns the hashes of the binaries that a task runs under the current code. Tasks share the map.
func (g *graph) binaries(n *node) map[string]string {
	hashes := map[string]string{}
	for _, p := range n.parts(g.code.of(n.phase.index, n.phase.stage.Stage)) {
		if p.code.External() {
			hashes[string(p.role)] = p.code.Binary.SHA256
		}
	}
	if ph := n.phase; !maps.Equal(hashes, ph.binaries) || ph.binaries == nil {
		ph.binaries = hashes
	}
	return n.phase.binaries
}
