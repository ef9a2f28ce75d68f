package planner

import (
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// Understands reports whether a description is sound, and has nothing that a later SDK has added.
func Understands(p *wire.Pipeline) bool {
	ports := map[wire.NodeKind]int{wire.Read: 0, wire.Exit: 0, wire.Shuffle: 1, wire.Gather: 1, wire.Write: 1, wire.Join: 2, wire.Loop: 3}
	unsound := func(n wire.Node) bool {
		wanted, known := ports[n.Kind]
		return (!known || len(n.Inputs) != wanted) && n.Kind != wire.Wait || len(n.Steps) == 0 ||
			!slices.Contains([]wire.Spread{"", wire.ByKey, wire.ByRange, wire.ToOne}, n.Spread) ||
			slices.ContainsFunc(n.Steps, func(step int) bool { return step < 1 || step > len(p.Steps) }) ||
			slices.ContainsFunc(slices.Concat(n.Uses, slices.Concat(n.Inputs...)), func(name string) bool { return p.Node(name).Kind == "" })
	}
	return len(p.Nodes) > 0 && len(p.Nodes) <= wire.MostNodes && !slices.ContainsFunc(p.Nodes, unsound)
}
