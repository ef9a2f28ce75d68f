package code

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/wire"
)

// fits refuses a pipeline that cannot take over from old. Its stages must be those that were
// planned. Its types must be those of the finished work, unless that is all to be made again.
func (p *typedPlugin) fits(old *typedPlugin, redo bool) error {
	if before, after := old.outline(), p.outline(); !slices.Equal(before, after) {
		return fmt.Errorf("the pipeline's stages are no longer those that were planned:%s\nkill the job, and submit it again",
			difference("the stages", strings.Join(before, ", "), strings.Join(after, ", ")))
	}
	var changes string
	for i, stage := range p.Stages {
		changes += difference("what crosses the shuffle of "+stage.Name, old.Stages[i].Types, stage.Types)
	}
	changes += difference("the output's rows", old.RowType, p.RowType)
	changes += difference("the output's columns", strings.Join(old.Columns, ", "), strings.Join(p.Columns, ", "))
	if changes != "" && !redo {
		return fmt.Errorf("the pipeline's types no longer fit the job's work:%s\nmrt swap with --pipeline and --redo makes all of it again", changes)
	}
	return nil
}

// outline lists all that the plan takes from the stages.
func (p *typedPlugin) outline() (stages []string) {
	spreads := map[wire.Spread]string{"": "map only", wire.ByKey: "by key", wire.ByRange: "by range", wire.ToOne: "to one task"}
	for i, s := range p.Stages {
		text := s.Name + " (" + spreads[s.Spread]
		switch {
		case s.Combines:
			text += ", combined"
		case s.KeepsFirst:
			text += ", first of each"
		}
		if s.Maps && i > 0 {
			text += ", mapped"
		}
		stages = append(stages, text+")")
	}
	return stages
}

func difference(what, before, after string) string {
	if before == after {
		return ""
	}
	return fmt.Sprintf("\n  %s\n    old: %s\n    new: %s", what, before, after)
}
