package driver

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// A partSource is what goes into a part: one file of a result, or one slice of such a file if the commit cuts it.
type partSource struct {
	result *desc.Result
	file   int
	cut    *pieceCut
	slice  int
}

func (s partSource) written() output.Written {
	if s.cut != nil {
		return s.cut.Slices[s.slice]
	}
	f := s.result.Files[s.file]
	return output.Written{Path: s.result.Path(f), Size: f.Size, Records: f.Records, CRC: uint32(f.Sum)}
}

// A partList says which of the tasks' files go into the output, and where.
type partList struct {
	output  spec.Output
	style   desc.OutputStyle
	layout  output.FolderLayout
	rows    map[string]output.RowFormat // by the name of the output
	byTask  bool                        // each part is named by its task's number, as in Hadoop
	parts   []manifest.Part
	sources [][]partSource // for each part; it has one source, unless the commit joins pieces
	// outOfRange is what output.range has left out of each output.
	outOfRange []manifest.OutOfRange
	mostParts  int // the most parts that output.part_rows may make
	cuts       int

	counts  map[string]int    // how many parts each folder has so far
	last    map[string]int    // the index in parts of each folder's latest part
	filled  map[string]bool   // the folders that have a record
	leftOut map[string]int64  // the records outside the range, by folder
	creator map[string]string // the id of the task that created each file, by the file's name
}

func newPartList(g *taskGraph) (*partList, error) {
	l := &partList{
		output: g.plan.Spec.Output, style: g.template.Output, rows: map[string]output.RowFormat{}, leftOut: map[string]int64{},
		counts: map[string]int{}, last: map[string]int{}, filled: map[string]bool{}, creator: map[string]string{}, mostParts: desc.MostParts(g.budget.Memory),
	}
	l.layout = output.NewLayout(l.style, l.output)
	last := g.plan.Stages[len(g.plan.Stages)-1]
	l.byTask = last.Declared() && !l.style.Joined
	for _, n := range g.described().Nodes {
		if n.Kind == wire.Write {
			l.rows[n.Output] = output.RowsOf(&n, g.codeOf(last.LastPhase()).Formats, nil)
		}
	}
	for t := range g.plan.Tasks {
		for _, f := range g.resultOf(t).Files {
			if !l.byTask && f.Kind == desc.PartFile && f.Records > 0 {
				l.filled[f.Folder] = true
			}
		}
	}
	for ph := range g.plan.Current {
		tasks := ph.InInputOrder()
		if l.byTask {
			tasks = ph.All()
		}
		for _, t := range tasks {
			for i := range g.resultOf(t).Files {
				if err := l.add(t, partSource{result: g.resultOf(t), file: i}); err != nil {
					return nil, err
				}
			}
		}
	}
	if l.output.SingleFile && len(l.parts) == 0 {
		l.parts, l.sources = []manifest.Part{{}}, [][]partSource{nil}
	}
	l.outOfRange = l.sumLeftOut()
	return l, cmp.Or(l.checkFolders(), l.checkRangeKinds())
}

// includes reports whether a file goes into the output. Empty parts are left out unless output.empty_parts is set. Even
// then, a pipeline's named output or a folder of joined parts gets an empty part only if it has no other part.
func (l *partList) includes(f desc.ResultFile) bool {
	switch {
	case f.Kind != desc.PartFile:
		return f.Kind == desc.CreatedFile
	case f.Records > 0 || !l.output.EmptyParts || f.Folder == wire.NoOutput:
		return f.Records > 0
	}
	return l.byTask || !l.style.Joined && f.Folder == "" || !l.filled[f.Folder] && l.counts[f.Folder] == 0
}

func (l *partList) add(t plan.Task, s partSource) error {
	f := s.result.Files[s.file]
	if !l.includes(f) {
		return nil
	}
	folder := path.Dir(f.Folder) // a created file's Folder is its whole path
	if f.Kind == desc.PartFile {
		f.Folder = l.layout.Respell(f.Folder) // an earlier release may have made the result
		folder = f.Folder
	}
	// Tasks write every folder whatever output.range is, so that their results can be reused under any range.
	if l.layout.LeavesOut(folder) {
		l.leftOut[folder] += f.Records
		return nil
	}
	part := manifest.Part{Bytes: f.Size, Records: f.Records, CRC32C: fmt.Sprintf("%08x", f.Sum)}
	switch at, begun := l.last[f.Folder]; {
	case f.Kind == desc.CreatedFile:
		part.Name, part.Created = strings.ReplaceAll(f.Folder, "{task}", t.ID()), true
		if other, taken := l.creator[part.Name]; taken {
			return fmt.Errorf(`the tasks %s and %s both created %q: put "{task}" in its name`, other, t.ID(), part.Name)
		} else if l.output.SingleFile {
			return fmt.Errorf("the task %s created %q, and the output is a single file: give output.path a directory, without output.single_file", t.ID(), part.Name)
		}
		l.creator[part.Name] = t.ID()
	case l.output.PartRows > 0:
		return l.distributeRows(t, f.Folder, s)
	case begun && (l.output.SingleFile || l.parts[at].Bytes+f.Size/2 <= l.output.PartSize):
		l.parts[at].Bytes, l.sources[at] = l.parts[at].Bytes+f.Size, append(l.sources[at], s)
		return nil
	default:
		part.Name, part.Named = l.name(t, f.Folder)
	}
	l.parts, l.sources = append(l.parts, part), append(l.sources, []partSource{s})
	return nil
}

// name returns the path of a task's next part in a folder, and the named output that the folder belongs to, if any.
func (l *partList) name(t plan.Task, folder string) (name, named string) {
	number, named := t.Number, l.layout.OutputOf(folder)
	if !l.byTask { // an output may have parts from several phases
		number = l.counts[folder]
		l.counts[folder]++
	}
	if l.style.Joined {
		l.last[folder] = len(l.parts)
	}
	switch {
	case named != "" && l.byTask:
		name = "part-" + t.ID()
	case l.output.PartNames == spec.StreamingNames:
		name = fmt.Sprintf("part-%05d", number)
	default:
		name = fmt.Sprintf("part-%c-%05d", t.Kind[0], number)
	}
	return path.Join(folder, name+output.Suffix(l.output, cmp.Or(l.output.Formats[named], l.output.Format))), named
}

// emptyValueWarning asks the user to set output.empty_as_null if a folder stands for an empty text, since no name for
// such a folder suits every reader.
func (l *partList) emptyValueWarning() []string {
	for _, part := range l.parts {
		if l.output.EmptyAsNull == nil && output.HasEmptyValue(part.Name) {
			return []string{fmt.Sprintf("the folder %s is for an empty text, which Spark cannot read; set output.empty_as_null = true for Spark or Hive, or false for any other reader", path.Dir(part.Name))}
		}
	}
	return nil
}

// joinedFile returns the pieces of part i, and how to join them.
func (l *partList) joinedFile(i int) output.JoinedFile {
	j := output.JoinedFile{Style: l.style, Rows: l.rowsOf(i)}
	for _, s := range l.sources[i] {
		j.Pieces = append(j.Pieces, s.written())
	}
	return j
}

// rowsOf returns the row format of part i, with the header that its tasks have found, if any.
func (l *partList) rowsOf(i int) output.RowFormat {
	rows := l.rows[l.parts[i].Named]
	for _, s := range l.sources[i] {
		rows.Head = cmp.Or(s.result.Files[s.file].Head, rows.Head)
	}
	return rows
}

// checkFolders refuses a created file that has the name of another file's folder.
func (l *partList) checkFolders() error {
	for i := 0; i < len(l.parts) && len(l.creator) > 0; i++ {
		for folder := path.Dir(l.parts[i].Name); folder != "."; folder = path.Dir(folder) {
			if task, taken := l.creator[folder]; taken {
				return fmt.Errorf("the task %s created %q, which is also the folder of %q: give it another name", task, folder, l.parts[i].Name)
			}
		}
	}
	return nil
}

// checkPartCount refuses a result that would give the output more parts than the commit has memory to list.
func (d *Driver) checkPartCount(e sched.AttemptEnded) error {
	phase, limit := e.Attempt.Task.Phase, d.graph.budget.Limits.Folders
	if limit == 0 || e.Result == nil || e.Attempt.Cancelled || !d.graph.plan.Phases[phase].WritesParts() {
		return nil
	}
	if parts := d.sched.Phases[phase].Parts + e.Result.Parts(); parts > limit {
		return desc.TooManyParts(parts, limit)
	}
	return nil
}
