package driver

import (
	"fmt"
	"slices"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/manifest"
)

// refuseEmptyInput keeps a job whose input has no files from replacing an output. That is seldom meant: more likely a
// disk is not mounted, or the job that feeds this one has failed. The files in bad could not be read, and count as
// absent.
func (d *Driver) refuseEmptyInput(p *plan.Plan, bad []desc.BadFile) error {
	if d.target == nil || !d.target.Occupied() {
		return nil
	}
	reasons, isBad := slices.Clone(p.EmptyInputs), map[string]bool{}
	for _, f := range bad {
		isBad[f.File] = true
	}
	for _, stage := range p.Listed {
		for i, files := range stage.Files {
			switch {
			case len(files) == 1 && files[0].Stdin != nil && files[0].Stdin.Path != "" && files[0].Size == 0:
				reasons = append(reasons, "standard input is empty")
			case len(files) > 0 && !slices.ContainsFunc(files, func(f desc.InputFile) bool { return !isBad[f.Path] }):
				reasons = append(reasons, fmt.Sprintf("no file of input.paths %.200q could be read", stage.Inputs[i].Paths))
			}
		}
	}
	if d.sched != nil {
		for _, paths := range d.graph.suspiciouslyEmptyInputs() {
			reasons = append(reasons, fmt.Sprintf("input.paths %s gave no record, since its files were empty or could not be read", paths))
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return manifest.BadInput.Wrap(fmt.Errorf("%s\nAn input with no files does not replace an output, so %s stays as it is. If the input is meant to be empty, give it an empty file", reasons[0], d.spec.Output.Path))
}

// suspiciouslyEmptyInputs returns the paths of each input of a finished job that gave no record, and whose files may be
// truncated or unreadable. An input with an empty uncompressed file is not listed, since that file says that the input
// is meant to be empty.
func (g *taskGraph) suspiciouslyEmptyInputs() (paths []string) {
	type inputID struct{ tag, paths string } // two inputs may have the same paths, and exclude different files
	doubted, settled := map[inputID]bool{}, map[inputID]bool{}
	for t := range g.plan.Tasks {
		if t.Kind != desc.Map || len(t.Stage.Maps[t.Number].Splits) == 0 {
			continue
		}
		r, listed := g.resultOf(t), &t.Stage.Inputs[t.Stage.Maps[t.Number].Input]
		in := inputID{listed.Tag, fmt.Sprintf("%.200q", listed.Paths)}
		settled[in] = settled[in] || r.Counters[wire.MapInputRecords] > 0
		doubted[in] = doubted[in] || len(r.BadFiles) > 0 || r.Warnings[input.EmptyArchive] != ""
		for split := range t.Splits {
			f := split.File
			isEmptyFile := f.Stdin == nil && f.Size == 0 && f.Errno == 0
			settled[in] = settled[in] || isEmptyFile && filetype.OfName(f.Path) == filetype.Plain
			doubted[in] = doubted[in] || f.Stdin != nil || isEmptyFile
		}
	}
	for in, isDoubted := range doubted {
		if isDoubted && !settled[in] {
			paths = append(paths, in.paths)
		}
	}
	slices.Sort(paths)
	return paths
}
