package spec

import "path/filepath"

// layers holds one table as each layer gives it, or nil where it does not.
type layers struct{ site, own, set *tomlNode }

// A resolver turns layers into the parts of a Spec.
type resolver struct {
	defaults *layer
	own      *layer    // the spec's
	pipeline *tomlNode // the value of pipeline.plugin, or nil
}

func resolveJob(top layers, path string) (*Spec, error) {
	r := resolver{defaults: &layer{name: "default", dir: filepath.Dir(path), rank: defaultRank}, own: top.own.layer, pipeline: pipelineOf(top)}
	if list := top.own.get("stage"); list != nil && r.pipeline != nil {
		return nil, list.errorf("does not go with pipeline.plugin (%s), whose steps decide the stages; remove it, and move its input to [input]", r.pipeline.place())
	}
	drafts, err := draftStages(top)
	if err != nil {
		return nil, err
	}
	job, err := r.fold("", func() []key { return topKeys(path, elsewhere("input"), elsewhere("stage")) }, top.site, top.own, top.set)
	if err != nil {
		return nil, err
	}
	stages := make([]*resolvedStage, len(drafts))
	for i, draft := range drafts {
		if stages[i], err = r.stage(draft); err != nil {
			return nil, err
		}
	}
	if stages, err = sortStages(stages); err != nil {
		return nil, err
	}
	if job.get("output", "path") == nil {
		return nil, valueOrigin{layer: r.own, key: "output.path"}.errorf(`is required; add path = "DIRECTORY" under [output]`)
	}
	if err := r.finishOutput(job.get("output"), stages[len(stages)-1].Stage); err != nil {
		return nil, err
	}
	if err := finishStepCommands(job.get("commands"), r.pipeline); err != nil {
		return nil, err
	}

	s := &Spec{Path: path, Runtime: Runtime{Workers: Auto, Memory: Auto, TaskMemory: Auto, MaxRecord: Auto}, Slurm: Slurm{Nodes: Auto}}
	name, err := r.decode(job.only("name"), []key{nameKey(s)})
	if err != nil {
		return nil, err
	}
	s.sections = []section{{settings: name}}
	for _, stage := range stages {
		s.Stages, s.sections = append(s.Stages, stage.Stage), append(s.sections, stage.sections...)
	}
	rest, err := r.decode(job.only(namesOf(jobKeys(s))...), jobKeys(s))
	if err != nil {
		return nil, err
	}
	s.sections = append(s.sections, section{settings: rest})
	for i := 0; i < len(s.sections) && top.site != nil; i++ {
		s.sections[i].siteFile = top.site.layer.name
	}
	if r.pipeline != nil {
		s.dropDecidedBySteps()
	}
	if err := settleOutput(&s.Output, job.get("output"), r.pipeline != nil); err != nil {
		return nil, err
	}
	return s, nil
}

// fold merges tables, the earliest layer first, into one table with the given name. Any of them may be nil.
func (r resolver) fold(name string, keys func() []key, tables ...*tomlNode) (*tomlNode, error) {
	merged := newTable(valueOrigin{layer: r.own, key: name})
	for _, next := range tables {
		if next == nil {
			continue
		}
		next = next.under(name)
		if next.fields == nil {
			merged = next // it is not a table, which decode will report
		}
		merged.merge(next)
		// Decoding after each layer finds the mistakes that a later one would hide.
		if _, err := r.decode(merged, keys()); err != nil {
			return nil, err
		}
		if err := settleRoles(merged); err != nil {
			return nil, err
		}
	}
	return merged, nil
}
