package code

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/wire"
)

// fits returns an error if the pipeline cannot replace old in a running job. Its nodes must be those that were planned.
// Unless all work is to be redone, its types must also be those of the finished work.
func (p *typedPlugin) fits(old *typedPlugin, redo bool) error {
	if before, after := old.outline(), p.outline(); !slices.Equal(before, after) {
		return fmt.Errorf("the pipeline's stages are no longer those that were planned:%s\nkill the job, and submit it again",
			difference("the steps that read, shuffle, wait or write", strings.Join(before, ", "), strings.Join(after, ", ")))
	}
	var changes string
	for i, n := range p.Nodes {
		what := "what crosses the shuffle of " + n.Name
		if n.Kind == wire.Write {
			what = "the output of " + n.Name
		}
		// Columns are easier to read than the types that they come from.
		columns := difference("the columns of "+n.Name, strings.Join(old.Nodes[i].Columns, ", "), strings.Join(n.Columns, ", "))
		changes += cmp.Or(columns, difference(what, old.Nodes[i].Types, n.Types))
		changes += difference("the rows that wait for "+n.Name, strings.Join(old.Nodes[i].RawTypes, " and "), strings.Join(n.RawTypes, " and "))
	}
	if changes != "" && !redo {
		return fmt.Errorf("the pipeline's types no longer fit the job's work:%s\nmrt swap with --pipeline and --redo makes all of it again", changes)
	}
	return nil
}

// outline describes each node by all the properties that the plan depends on.
func (p *typedPlugin) outline() (nodes []string) {
	spreads := map[wire.Spread]string{wire.ByKey: "by key", wire.ByRange: "by range", wire.ToOne: "to one task"}
	for _, n := range p.Nodes {
		var facts []string
		add := func(has bool, format string, args ...any) {
			if has {
				facts = append(facts, fmt.Sprintf(format, args...))
			}
		}
		add(n.Spread == "" && n.Name != string(n.Kind), "%s", n.Kind)
		add(n.Join != "", "%s", n.Join)
		add(n.Spread != "", "%s", spreads[n.Spread])
		add(n.Folds, "combined")
		add(n.KeepsValues, "with its values")
		add(n.KeepsFirst, "first of each")
		add(n.Numbered, "at random")
		add(n.Rounds > 0, "up to %d rounds", n.Rounds)
		add(n.Tags != nil, "the inputs %q", n.Tags)
		add(n.Output != "", "to %s", n.Output)
		for _, inputs := range n.Inputs {
			add(true, "from %s", strings.Join(inputs, " and "))
		}
		add(n.Uses != nil, "using %s", strings.Join(n.Uses, " and "))
		nodes = append(nodes, strings.TrimSuffix(n.Name+" ("+strings.Join(facts, ", ")+")", " ()"))
	}
	return nodes
}

func difference(what, before, after string) string {
	if before == after {
		return ""
	}
	return fmt.Sprintf("\n  %s\n    old: %s\n    new: %s", what, before, after)
}
