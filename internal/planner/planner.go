// Package planner cuts a job's graph into stages, one at a time, since each choice may depend on the results of earlier stages. Its
// choices depend only on the data and on the limit on lookup tables. The host and package flowtest both use it.
//
// Except in a sample, every step sees each row once. Rows that reach a node which cannot take them yet must be stored, so a stage
// that would store rows is put off while another can run.
package planner

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// DefaultLookupSize is the default of pipeline.lookup_size.
const DefaultLookupSize = 64 << 20

// A SinkRef names the records that one sink received, from all map tasks or all reduce tasks of a stage.
type SinkRef struct {
	Stage   int
	Reduced bool
	Sink    int
}

// Facts tell the sizes of the input, and of what finished stages made.
type Facts interface {
	InputBytes(read *wire.Node) int64
	// Size is an estimate for all the input if the stage is a sample.
	Size(SinkRef) Size
	MaySample() bool
	// Ranged reports whether a node reads a range of folders. What its maps do must then not depend on the
	// other folders, so that their results stay of use when the range moves.
	Ranged(read *wire.Node) bool
}

// A Stage is one round of map, and perhaps of shuffle and reduce.
type Stage struct {
	Name   string // the same in each round of a loop
	Loop   string
	Round  int       // from 1, in a loop
	Inputs []SinkRef // none if it reads files
	Single bool      // one task reads them all
	// Sample says that one task runs Map on a little of the input, and keeps only the sizes.
	Sample  bool
	ForJoin bool // a join's choice depends on the sample
	Map     wire.Segment
	// Kept names the map outputs of an earlier stage, which this stage's reduce tasks read too. That earlier stage has no Reduce. It
	// chooses its number of partitions from its own inputs and from its Later, which are the other inputs of the loop's first round.
	Kept  *SinkRef
	Later []SinkRef
	// Samples are the estimates that choose the number of partitions, if the files to be shuffled have not been read yet.
	Samples []SinkRef
	Reduce  *wire.Segment
	Tables  map[string]SinkRef // by node: the side inputs, the sides that joins look up, and their key filters
	Stored  map[string]SinkRef // by node: what it reads of Store nodes, as input or as side files
}

// Shuffled returns the name of the node that the stage's map tasks shuffle for, or "".
func (s *Stage) Shuffled() string {
	if first := s.Map.Sinks[0]; first.Kind == wire.ToShuffle {
		return first.Node
	}
	return ""
}

// A Planner is used by one goroutine.
type Planner struct {
	// Choices says how each join ran, and Rounds says how many rounds each loop has begun.
	Choices []JoinChoice
	Rounds  map[string]int

	nodes      []*node
	byName     map[string]*node
	pipeline   *wire.Pipeline
	facts      Facts
	lookupSize int64
	stages     int
	wave       int // the number of the current wave's first stage
	names      map[string]nameUse
}

// A nameUse says how many stages of one round have had a name.
type nameUse struct{ round, stages int }

// A node is a wire.Node with its progress. In a loop, that is its progress in the current round.
type node struct {
	*wire.Node
	feeds []wire.Port

	waiting   map[wire.Port][]SinkRef // stored records that it has yet to take
	constant  map[wire.Port][]SinkRef // the stored records from outside its loop, which it takes again in each round
	kept      *SinkRef                // the shuffled map outputs of its constant records, or of a join's first side
	table     *lookupTable
	keyFilter *lookupTable // the keys of one side of a join
	sample    *sample      // the latest sample of a Read node
	stored    *SinkRef     // what a Store holds
	ran       bool
	finished  bool // all its rows have gone on
	ended     bool // a Loop node has run its last round
}

// A lookupTable is a Gather's side input, the side that a join looks up, or a join's key filter.
type lookupTable struct {
	SinkRef
	port     int
	size     int64
	constant bool
}

// New returns a planner whose tables take at most lookupSize bytes together.
func New(p *wire.Pipeline, facts Facts, lookupSize int64) *Planner {
	pl := &Planner{pipeline: p, Rounds: map[string]int{}, byName: map[string]*node{}, facts: facts, lookupSize: lookupSize, names: map[string]nameUse{}}
	for i := range p.Nodes {
		n := &node{Node: &p.Nodes[i], waiting: map[wire.Port][]SinkRef{}, constant: map[wire.Port][]SinkRef{}}
		pl.nodes, pl.byName[n.Name] = append(pl.nodes, n), n
	}
	for _, n := range pl.nodes {
		for number, inputs := range n.Inputs {
			for _, name := range inputs {
				pl.byName[name].feeds = append(pl.byName[name].feeds, n.port(number))
			}
		}
	}
	return pl
}

func (n *node) port(number int) wire.Port { return wire.Port{Node: n.Name, Number: number} }

func (n *node) rawPort(number int) wire.Port {
	return wire.Port{Node: n.Name, Number: number, Raw: true}
}

// Next returns the next stage, or nil after the last. Unless [Planner.Ahead] says otherwise, all those before it must have finished.
func (pl *Planner) Next() (*Stage, error) {
	if !pl.nothingWaits() {
		if c := pl.concurrentStage(); c != nil {
			pl.accept(c)
			return &c.Stage, nil
		}
		pl.wave = pl.stages
	}
	if err := pl.advanceLoops(); err != nil {
		return nil, err
	}
	var best *candidate
	for _, n := range pl.nodes {
		c, err := pl.candidateOf(n)
		if err != nil {
			return nil, err
		}
		if c != nil && (best == nil || c.before(best)) {
			best = c
		}
	}
	if best == nil && !pl.Done() {
		return nil, errors.New("the pipeline's steps wait for one another: build its plugin with this mrt's SDK")
	} else if best == nil {
		return nil, nil
	}
	pl.accept(best)
	return &best.Stage, nil
}

// Done reports whether no stage can follow those so far.
func (pl *Planner) Done() bool {
	return !slices.ContainsFunc(pl.nodes, func(n *node) bool { return !n.finished })
}

// Wanted returns the stored results that later stages may read.
func (pl *Planner) Wanted() map[SinkRef]bool {
	wanted := map[SinkRef]bool{}
	for _, n := range pl.nodes {
		for _, refs := range slices.Concat(slices.Collect(maps.Values(n.waiting)), slices.Collect(maps.Values(n.constant))) {
			for _, ref := range refs {
				wanted[ref] = true
			}
		}
		if n.kept != nil && (n.Loop != "" || !n.finished) {
			wanted[*n.kept] = true
		}
		if pl.needsTable(n) {
			wanted[n.table.SinkRef] = true
		}
		if pl.needsKeyFilter(n) {
			wanted[n.keyFilter.SinkRef] = true
		}
		if !n.finished {
			for _, ref := range pl.storedFor(n) {
				wanted[ref] = true
			}
		}
	}
	return wanted
}

// storedFor returns the records of the filled Store nodes that a node reads, by the names of those nodes.
func (pl *Planner) storedFor(n *node) map[string]SinkRef {
	refs := map[string]SinkRef{}
	for _, name := range slices.Concat(n.Uses, slices.Concat(n.Inputs...)) {
		if ref := pl.byName[name].stored; ref != nil {
			refs[name] = *ref
		}
	}
	return refs
}

func (pl *Planner) needsTable(owner *node) bool {
	return owner.table != nil && slices.ContainsFunc(pl.nodes, func(user *node) bool {
		if user != owner && !slices.Contains(user.Uses, owner.Name) || user == owner && owner.Kind == wire.Gather {
			return false
		}
		everyRound := user.Loop != "" && (owner.Loop == "" || owner.table.constant)
		return !user.finished || everyRound && !pl.byName[user.Loop].ended
	})
}

// accept makes a candidate the next stage, and updates the nodes as if it had run.
func (pl *Planner) accept(c *candidate) {
	c.Loop, c.Round = c.source.Loop, pl.Rounds[c.source.Loop]
	use := pl.names[c.Name]
	if use.round != c.Round {
		use = nameUse{round: c.Round}
	}
	pl.names[c.Name] = nameUse{use.round, use.stages + 1}
	if use.stages > 0 {
		c.Name = fmt.Sprint(c.Name, "+", use.stages)
	}
	c.Stored = pl.storedFor(c.source)
	c.onAccept(SinkRef{Stage: pl.stages})
	for _, segment := range []*wire.Segment{&c.Map, c.Reduce} {
		if segment != nil {
			pl.addTables(&c.Stage, segment)
		}
		if segment != nil && !c.Sample {
			pl.store(segment, c.source.Loop, SinkRef{Stage: pl.stages, Reduced: segment == c.Reduce})
		}
	}
	if c.Reduce != nil {
		pl.byName[c.Reduce.From.Node].ran = true
	}
	pl.stages++
	pl.updateFinished()
}

func (pl *Planner) addTables(s *Stage, segment *wire.Segment) {
	if s.Tables == nil {
		s.Tables = map[string]SinkRef{}
	}
	for _, name := range segment.Running() {
		n := pl.byName[name]
		for _, side := range n.Uses {
			if table := pl.byName[side].table; table != nil {
				s.Tables[side] = table.SinkRef
			}
		}
		if n.Kind == wire.Join && n.table != nil {
			s.Tables[name] = n.table.SinkRef
		}
	}
	for _, sink := range segment.Sinks {
		if n := pl.byName[sink.Node]; n.keyFilter != nil && n.keyFilter.port != sink.Number && !sink.Raw && segment.From.Node != "" {
			s.Tables[wire.KeyFilterOf(n.Name)] = n.keyFilter.SinkRef
		}
	}
}

// store notes the records that a segment leaves for later stages. The segment runs in the named loop, or in none if that is empty.
func (pl *Planner) store(segment *wire.Segment, loop string, ref SinkRef) {
	for i, sink := range segment.Sinks {
		n := pl.byName[sink.Node]
		ref.Sink = i
		switch {
		case sink.Kind == wire.ToTable && n.Kind == wire.Gather:
			n.table = &lookupTable{SinkRef: ref}
		case sink.Kind != wire.ToRun:
		case n.Kind == wire.Store:
			n.stored = new(ref)
		case n.Loop != loop && (n.Kind != wire.Loop || sink.Number != wire.LoopStart):
			n.constant[sink.Port] = append(n.constant[sink.Port], ref)
		default:
			n.waiting[sink.Port] = append(n.waiting[sink.Port], ref)
		}
	}
}

// updateFinished works out which nodes have finished.
func (pl *Planner) updateFinished() {
	for _, n := range pl.nodes {
		n.finished = n.ran || n.passesOn() && pl.ready(n) && pl.allFed(n) && len(n.waiting) == 0
	}
}

func (n *node) passesOn() bool {
	return n.Kind == wire.Wait || n.Kind == wire.Write || n.Kind == wire.Store || n.Kind == wire.Join && n.table != nil
}

// ready reports whether a node's loop is running, and its side inputs are made.
func (pl *Planner) ready(n *node) bool {
	return (n.Loop == "" || pl.Rounds[n.Loop] > 0) && pl.allFinished(n.Uses)
}

func (pl *Planner) allFinished(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !pl.byName[name].finished })
}

func (pl *Planner) allFed(n *node) bool { return pl.allFinished(slices.Concat(n.Inputs...)) }

// complete reports whether all the records of a port are stored.
func (pl *Planner) complete(n *node, number int) bool {
	return pl.allFinished(n.Inputs[number]) && n.waiting[n.rawPort(number)] == nil
}
