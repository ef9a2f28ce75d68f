package driver

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// A namer says which of the tasks' files go into the output, and where.
type namer struct {
	output  spec.Output
	suffix  string
	typed   bool
	counts  map[string]int    // of a pipeline's parts so far, by folder
	filled  map[string]bool   // the folders of a pipeline that have a record
	creator map[string]string // the task, by the name of a file that it created
}

func newNamer(g *graph) *namer {
	n := &namer{
		output: g.plan.Spec.Output, suffix: output.Suffix(&g.template.Output), typed: g.plan.Planner() != nil,
		counts: map[string]int{}, filled: map[string]bool{}, creator: map[string]string{},
	}
	for t := range g.plan.Tasks {
		for _, f := range g.resultOf(t).Files {
			if n.typed && f.Kind == desc.PartFile && f.Records > 0 {
				n.filled[f.Folder] = true
			}
		}
	}
	return n
}

// includes leaves out empty parts where the spec says so. A pipeline's named output has one only if it has no other.
func (n *namer) includes(f desc.ResultFile) bool {
	switch {
	case f.Kind != desc.PartFile:
		return f.Kind == desc.CreatedFile
	case f.Records > 0 || !n.output.EmptyParts || n.typed && f.Folder == wire.NoOutput:
		return f.Records > 0
	}
	return !n.typed || f.Folder == "" || !n.filled[f.Folder] && n.counts[f.Folder] == 0
}

// part says where in the output one of a task's files goes.
func (n *namer) part(t plan.Task, f desc.ResultFile) (manifest.Part, error) {
	part, number := manifest.Part{Bytes: f.Size, Records: f.Records, CRC32C: fmt.Sprintf("%08x", f.Sum)}, t.Number
	if f.Kind == desc.CreatedFile {
		part.Name, part.Created = strings.ReplaceAll(f.Folder, "{task}", t.ID()), true
		if other, taken := n.creator[part.Name]; taken {
			return part, fmt.Errorf(`the tasks %s and %s both created %q: put "{task}" in its name`, other, t.ID(), part.Name)
		}
		n.creator[part.Name] = t.ID()
		return part, nil
	}
	if n.typed { // an output may have parts from several phases
		part.Named, number = f.Folder, n.counts[f.Folder]
		n.counts[f.Folder]++
	}
	switch {
	case slices.Contains(n.output.Named, f.Folder):
		part.Name, part.Named = "part-"+t.ID(), f.Folder
	case n.output.PartNames == spec.StreamingNames:
		part.Name = fmt.Sprintf("part-%05d", number)
	default:
		part.Name = fmt.Sprintf("part-%c-%05d", t.Kind[0], number)
	}
	part.Name = path.Join(f.Folder, part.Name+n.suffix)
	return part, nil
}

// checkFolders refuses a created file that has the name of another file's folder.
func (n *namer) checkFolders(parts []manifest.Part) error {
	for i := 0; i < len(parts) && len(n.creator) > 0; i++ {
		for folder := path.Dir(parts[i].Name); folder != "."; folder = path.Dir(folder) {
			if task, taken := n.creator[folder]; taken {
				return fmt.Errorf("the task %s created %q, which is also the folder of %q: give it another name", task, folder, parts[i].Name)
			}
		}
	}
	return nil
}
