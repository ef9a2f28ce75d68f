package planner

import (
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// The size of a file says little of what its steps make of it. So before a large input is read for a join or an aggregate,
// one task runs the same steps on a little of it. A wrong estimate costs time only: whether a side fits in a table is judged by its real size.

// A sample is a stage that has estimated what a Read node gives to some sinks.
type sample struct {
	stage int
	sinks []wire.Sink
}

// estimate returns the sample of what a Read node would now give to a port, if one has been taken.
func (pl *Planner) estimate(read *node, port wire.Port) (ref SinkRef, found bool) {
	if read.sample == nil || read.finished {
		return SinkRef{}, false
	}
	sink := slices.Index(read.sample.sinks, wire.Sink{Port: port, Kind: wire.ToRun})
	return SinkRef{Stage: read.sample.stage, Sink: sink}, sink >= 0
}

// wantsSample reports whether a choice depends on what a stage that reads files would give to one of its sinks.
func (pl *Planner) wantsSample(c *candidate) bool {
	if c.source.Kind != wire.Read || c.inputBytes <= LeastTaskBytes || !pl.facts.MaySample() || pl.avoidsSamples(c) {
		return false
	}
	return slices.ContainsFunc(c.Map.Sinks, func(sink wire.Sink) bool {
		n := pl.byName[sink.Node]
		if _, found := pl.estimate(c.source, sink.Port); found || sink.Raw || n.Loop != "" {
			return false
		}
		if n.Kind == wire.Join {
			return n.keyFilter == nil && n.kept == nil
		}
		return n.Combines() && n.Spread == wire.ByKey && pl.feedsAlone(c, n, 0)
	})
}

// sampleStage returns the stage that samples what another would do.
func (pl *Planner) sampleStage(c *candidate) *candidate {
	read, forJoin := c.source, slices.ContainsFunc(c.Map.Sinks, func(sink wire.Sink) bool { return pl.byName[sink.Node].Kind == wire.Join })
	return &candidate{
		Stage: Stage{Name: c.Name + ".size", Sample: true, ForJoin: forJoin, Map: c.Map}, source: read, inputBytes: c.inputBytes, cost: c.inputBytes,
		onAccept: func(maps SinkRef) { read.sample = &sample{maps.Stage, c.Map.Sinks} },
	}
}

// hasManyKeys reports whether a sample has found so many keys for an aggregate that combining would hardly shrink its records.
func (pl *Planner) hasManyKeys(c *candidate, port wire.Port) (sampled SinkRef, _ bool) {
	const many = 32 << 10
	sampled, found := pl.estimate(c.source, port)
	return sampled, found && pl.facts.Size(sampled).Keys >= many
}
