package plan

import (
	"math"
	"slices"

	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// A pipeline is what a plan needs to grow. Its stages are planned one at a time, each from the results of those before.
type pipeline struct {
	*wire.Pipeline
	planner *planner.Planner
	listing *Stage // the spec's own stage, which has all the inputs
	results Results
	stages  []*Stage // by the planner's numbers
}

// Planner returns the planner of a pipeline, for reading, or nil.
func (p *Plan) Planner() *planner.Planner {
	if p.pipeline == nil {
		return nil
	}
	return p.pipeline.planner
}

func (p *Plan) startPipeline(described *wire.Pipeline) {
	listing := p.Listed[0]
	if slices.ContainsFunc(described.Nodes, func(n wire.Node) bool { return n.Spread == wire.ByRange }) && listing.Reduces > 1 && !listing.trial {
		listing.Samples = listing.SampleReads() // here, so that they are aligned with the splits
	}
	p.pipeline = &pipeline{Pipeline: described, listing: listing}
	p.pipeline.planner = planner.New(described, p.pipeline, p.Spec.Pipeline.LookupSize)
}

// InputBytes implements planner.Facts.
func (pl *pipeline) InputBytes(read *wire.Node) (bytes int64) {
	for _, m := range pl.listing.Maps {
		for _, split := range m.Splits {
			if read.Reads(pl.listing.Inputs[m.Input].Tag) {
				bytes += split.Expanded()
			}
		}
	}
	return bytes
}

// Size implements planner.Facts.
func (pl *pipeline) Size(ref planner.Ref) (records, bytes int64) {
	return pl.results.size(pl.output(ref))
}

func (pl *pipeline) output(ref planner.Ref) Output {
	if ref.Reduced {
		return Output{pl.stages[ref.Stage].phases[desc.Reduce], ref.Sink}
	}
	return Output{pl.stages[ref.Stage].phases[desc.Map], ref.Sink}
}

func (pl *pipeline) outputs(refs []planner.Ref) (outputs []Output) {
	for _, ref := range refs {
		outputs = append(outputs, pl.output(ref))
	}
	return outputs
}

// Grow adds a pipeline's next stage and returns its phases, or none after the last. It guesses at the results that are missing.
func (p *Plan) Grow(results Results) ([]*Phase, error) {
	pl := p.pipeline
	if pl == nil {
		return nil, nil
	}
	pl.results = results
	piece, err := pl.planner.Next()
	if piece == nil {
		return nil, err
	}
	s := &Stage{Stage: PipelineStage(p.Spec, pl.Pipeline, piece.Map, piece.Reduce), Piece: piece, trial: pl.listing.trial, Sides: map[string]Output{}}
	s.Name = piece.Name
	for name, ref := range piece.Tables {
		s.Sides[name] = pl.output(ref)
	}
	pl.addMaps(s)
	if piece.Shuffled() != "" {
		pl.partition(s)
	}
	s.Numbered = slices.ContainsFunc(piece.Map.Running(), func(name string) bool { return pl.Node(name).Numbered })
	first := len(p.Phases)
	p.addStage(s, len(pl.stages) > 0 || !pl.planner.Done())
	pl.stages = append(pl.stages, s)
	return p.Phases[first:], nil
}

// PipelineStage returns the stage in which a pipeline's segments run. An entry names a node.
func PipelineStage(s *spec.Spec, p *wire.Pipeline, maps wire.Segment, reduces *wire.Segment) *spec.Stage {
	role := func(node string) spec.Role { return spec.Role{Plugin: s.Pipeline.Plugin, Entry: node} }
	stage := s.Stages[0]
	stage.Inputs = slices.Clone(stage.Inputs)
	if p.Node(maps.From.Node).Kind != wire.Read {
		stage.Inputs = []spec.Input{{Stage: "earlier"}}
	}
	for i := range stage.Inputs {
		if maps.From.Node != "" {
			stage.Inputs[i].Map = role(maps.From.Node)
		}
	}
	if reduces != nil {
		stage.Reduce = role(reduces.From.Node)
	}
	if len(maps.Sinks) == 0 || maps.Sinks[0].Kind != wire.ToShuffle {
		stage.ReduceTasks = 0
		return &stage
	}
	n := p.Node(maps.Sinks[0].Node)
	if n.Folds {
		stage.Combine = role(n.Name)
	} else if n.KeepsFirst {
		stage.Combine.Builtin = spec.First
	}
	stage.Shuffle.Partitioner = desc.ByXXHash
	if n.Spread == wire.ByRange {
		stage.Shuffle.Partitioner = spec.ByRange
	}
	if n.Spread == wire.ToOne {
		stage.ReduceTasks = 1
	}
	return &stage
}

func (pl *pipeline) addMaps(s *Stage) {
	if read := pl.Node(s.Piece.Map.From.Node); read.Kind == wire.Read {
		s.Files, s.Sources, s.expanded = make([][]desc.InputFile, len(s.Inputs)), make([][]Output, len(s.Inputs)), pl.InputBytes(read)
		s.reading = pl.listing.reading
		s.addMaps(pl.listing.Maps, func(m Map) bool { return read.Reads(s.Inputs[m.Input].Tag) })
		for _, m := range s.Maps {
			s.Files[m.Input], s.Bytes = pl.listing.Files[m.Input], s.Bytes+m.Bytes
		}
		s.Samples = slices.DeleteFunc(slices.Clone(pl.listing.Samples), func(r desc.Read) bool { return !read.Reads(s.Inputs[r.Input].Tag) })
	} else {
		s.Files, s.Sources = [][]desc.InputFile{nil}, [][]Output{pl.outputs(s.Piece.Inputs)}
		_, s.expanded = pl.results.size(s.Sources[0]...)
		limit := int64(planner.TaskBytes / 2)
		if s.Piece.Single {
			limit = math.MaxInt64
		}
		s.pack(0, pl.results, limit)
		s.Samples = []desc.Read{{}}
	}
	s.sortMaps()
}

// partition decides how a stage's maps share their records out.
func (pl *pipeline) partition(s *Stage) {
	if s.Piece.Kept != nil {
		s.Kept = pl.output(*s.Piece.Kept).Phase
		s.Reduces, s.HotKeys = s.Kept.Stage.Reduces, s.Kept.Stage.HotKeys
		return
	}
	n, bytes := pl.Node(s.Piece.Shuffled()), s.expanded
	inputs := pl.outputs(slices.Concat(s.Piece.Inputs, s.Piece.Later))
	if s.Piece.Map.From.Node == "" {
		_, bytes = pl.results.size(inputs...)
		if keys, known := pl.keys(inputs); n.Folds && known {
			const usualAggregate = 128 // bytes, with its key
			bytes = keys * usualAggregate
		}
	}
	s.chooseReduces(bytes)
	if n.Kind == wire.Join && s.Reduces > 1 {
		s.HotKeys = pl.hotKeys(n.Join, s, inputs, bytes)
	}
}

// keys estimates the number of different keys in some partial aggregates.
func (pl *pipeline) keys(outputs []Output) (keys int64, known bool) {
	var all desc.Profile
	for _, o := range outputs {
		for _, u := range o.Files() {
			if pl.results(u.Task) == nil {
				return 0, false
			}
			for _, hash := range pl.results.File(u).Profile.Least {
				all.AddLeast(hash)
			}
		}
	}
	return all.Keys(), true
}

// Wanted returns what the stages that are not planned yet may read.
func (p *Plan) Wanted() map[Output]bool {
	wanted := map[Output]bool{}
	if p.pipeline != nil {
		for ref := range p.pipeline.planner.Wanted() {
			wanted[p.pipeline.output(ref)] = true
		}
	}
	return wanted
}

// Retire takes back a pipeline's stages after one, whose results are to be made again and may lead
// to other choices. Their phases keep their places. It returns the first of those.
func (p *Plan) Retire(last *Stage) (first int) {
	pl := p.pipeline
	kept := slices.Index(pl.stages, last) + 1
	first = last.LastPhase().Index + 1
	for _, ph := range p.Phases[first:] {
		ph.Retired = true
	}
	// The stages that stay were chosen from results that stay, so they are chosen again.
	pl.planner = planner.New(pl.Pipeline, pl, p.Spec.Pipeline.LookupSize)
	for range kept {
		_, _ = pl.planner.Next()
	}
	pl.stages = pl.stages[:kept:kept]
	p.Stages = pl.stages
	return first
}
