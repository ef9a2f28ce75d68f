package job

import (
	"fmt"
	"maps"
	"path/filepath"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/wire"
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
	add := func(name, value string) { settings = append(settings, name+"="+value) }
	shared := ph.shared
	add("reduce.tasks", fmt.Sprint(shared.Partitions))
	if shared.Partitions > 0 {
		add("shuffle.sort_by", shared.Shuffle.SortBy)
		add("shuffle.partition_by", shared.Shuffle.PartitionBy)
		add("shuffle.field_separator", shared.Shuffle.FieldSeparator)
	}
	if ph.kind == task.Map && shared.Partitions > 0 {
		add("shuffle.partitioner", string(shared.Shuffle.Partitioner))
		add("shuffle.compression", string(shared.Shuffle.Compression))
		h := store.NewHasher()
		for _, b := range shared.Boundaries {
			h.Add(string(b))
		}
		add("the range boundaries", h.Key().String())
		// This is data, not code, so that results partitioned by different code never mix.
		if shared.Shuffle.Partitioner == spec.ByPlugin {
			add("the partitioner's code", addRole(store.NewHasher(), shared.Code.Partition).Add(shared.Code.Params).Add(shared.Env...).Keys(shared.Code.Side.Key).Key().String())
		}
	}
	add("whether it writes the output", fmt.Sprint(g.writesParts(ph)))
	if g.writesParts(ph) {
		add("output.folder", shared.Output.Folder)
	}
	if g.writesParts(ph) || len(shared.Output.Named) > 0 {
		add("output.named", strings.Join(shared.Output.Named, "/"))
		add("output.compression", string(shared.Output.Compression))
		add("output.format", string(shared.Output.Format))
		add("output.separator", shared.Output.Separator)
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
		h.Add(in.Tag, string(o.Format), o.Separator, o.Delimiter, fmt.Sprint(o.Header)).Int(int64(o.SkipRows), int64(len(read.Splits)))
		for _, from := range n.upstream(read.Input) {
			addResult(h.Add(from.id()), from.result)
		}
		for _, s := range read.Splits {
			h.Add(s.File.Path).Int(s.Start, s.Length, s.File.Size, s.File.ModTime, s.File.ChangeTime, int64(s.File.Fingerprint))
		}
	}
	return h.Key()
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
		h.Int(int64(c.KeyFields), int64(len(c.Args))).Add(c.Args...).Add(c.Separator, c.InputSeparator).Keys(r.Scripts)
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
