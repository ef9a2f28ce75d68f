package plan

import (
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// Compile returns the graph of a spec's stages. Each stage becomes one step of the graph, with a Mappers node, then a
// Shuffle node unless the stage is map only, and then a Store node for the stages that read it, or a Write node if it
// is the last.
func Compile(s *spec.Spec) *wire.Pipeline {
	graph := new(wire.Pipeline)
	for i, stage := range s.Stages {
		graph.Steps = append(graph.Steps, wire.Step{Name: stage.Name})
		add := func(n wire.Node) [][]string {
			n.Stage, n.Steps = stage.Name, []int{i + 1}
			graph.Nodes = append(graph.Nodes, n)
			return [][]string{{n.Name}}
		}
		records := add(mapNode(stage))
		if stage.ReduceTasks != 0 {
			shuffle := wire.Node{Name: NodeOf(stage.Name, desc.Reduce), Kind: wire.Shuffle, Inputs: records, Spread: wire.ByKey}
			if stage.Shuffle.Partitioner == spec.ByRange {
				shuffle.Spread = wire.ByRange
			}
			records = add(shuffle)
		}
		end := wire.Node{Name: endOf(stage.Name), Kind: wire.Store, Inputs: records}
		if i == len(s.Stages)-1 {
			end.Kind = wire.Write
		}
		add(end)
	}
	return graph
}

func mapNode(stage spec.Stage) wire.Node {
	n := wire.Node{Name: NodeOf(stage.Name, desc.Map), Kind: wire.Mappers, Inputs: make([][]string, len(stage.Inputs))}
	for port, in := range stage.Inputs {
		if in.Stage != "" {
			n.Inputs[port] = []string{endOf(in.Stage)}
		}
	}
	for _, side := range stage.SideStages {
		n.Uses = append(n.Uses, endOf(side.Stage))
	}
	return n
}

// NodeOf names the node at which the map tasks or the reduce tasks of a spec's stage start. Stored failures hold these
// names, so they must not change.
func NodeOf(stage string, kind desc.Kind) string {
	if kind == desc.Reduce {
		return stage + "/reduce"
	}
	return stage + "/map"
}

// endOf names the node that takes the records of a spec's stage.
func endOf(stage string) string { return stage + "/end" }

// specIndex returns the index of the spec's stage under whose settings a node runs. A pipeline's spec has only one.
func specIndex(s *spec.Spec, n *wire.Node) int {
	return max(slices.IndexFunc(s.Stages, func(stage spec.Stage) bool { return stage.Name == n.Stage }), 0)
}

// Settings returns the settings and the roles of the stage whose map tasks run a segment. A node that was compiled from
// one of the spec's stages has the settings of that stage. For a pipeline, each role is the plugin, with the name of a
// node as its entry.
func Settings(s *spec.Spec, graph *wire.Pipeline, name string, maps wire.Segment) *spec.Stage {
	from := graph.Node(maps.From.Node)
	stage := s.Stages[specIndex(s, from)]
	if from.Stage != "" {
		return &stage
	}
	role := func(node string) spec.Role {
		if node == "" {
			return spec.Role{}
		}
		return spec.Role{Plugin: s.Pipeline.Plugin, Entry: node}
	}
	stage.Name, stage.Inputs = name, slices.Clone(stage.Inputs)
	if from.Kind != wire.Read {
		stage.Inputs = []spec.Input{{Stage: "earlier"}}
	}
	for i := range stage.Inputs {
		stage.Inputs[i].Map = role(from.Name)
	}
	if maps.Sinks[0].Kind != wire.ToShuffle {
		stage.ReduceTasks = 0
		return &stage
	}
	shuffle := graph.Node(maps.Sinks[0].Node)
	stage.Reduce, stage.Shuffle.Partitioner = role(shuffle.Name), desc.ByXXHash
	if shuffle.Combines() {
		stage.Combine = role(shuffle.Name)
	} else if shuffle.KeepsFirst {
		stage.Combine.Builtin = spec.First
	}
	if shuffle.Spread == wire.ByRange {
		stage.Shuffle.Partitioner = spec.ByRange
	}
	if shuffle.Spread == wire.ToOne {
		stage.ReduceTasks = 1
	}
	return &stage
}
