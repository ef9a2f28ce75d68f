package stages

import (
	"errors"
	"os"

	"github.com/mrt/mrt/internal/lookup"
	"github.com/mrt/mrt/internal/wire"
)

// MarksOf returns where a join notes which records of its table have found a match in this task.
func (p *Pipeline) MarksOf(join *Step) *lookup.Marks {
	if join.marks == nil {
		join.marks = new(lookup.Marks)
	}
	return join.marks
}

// reportCounts gives the host the counts of each step of the segment, even of one that no row has reached.
func (p *Pipeline) reportCounts() error {
	for _, number := range p.described.StepsOf(&p.Work.Segment) {
		s := p.numbered(number)
		if s.Kind == wire.Read {
			s.Rows.In = p.session.Records()
		}
		s.Rows.Step = s.Name
		p.Task.StepRows = append(p.Task.StepRows, *s.Rows)
		if err := p.writeMarks(s); err != nil {
			return err
		}
	}
	return nil
}

// writeMarks writes a join's marks to a file for the host, since those of a large table are too long for a message.
func (p *Pipeline) writeMarks(join *Step) error {
	if join.marks == nil || p.Test != nil {
		return nil
	}
	dir := string(p.Task.Start().TempDir)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, "marks-")
	if err != nil {
		return err
	}
	p.Task.MarkFiles[join.Name] = []byte(file.Name())
	_, err = file.Write(join.marks.Bytes())
	return errors.Join(err, file.Close())
}
