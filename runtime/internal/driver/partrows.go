package driver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/manifest"
)

// A pieceCut divides a piece whose rows go to several parts under output.part_rows. It is carried out when the first of
// those parts is joined.
type pieceCut struct {
	output.Cut
	number int
	once   sync.Once
	err    error
}

// distributeRows gives a piece's rows to the last part of its folder until that has output.part_rows, and the rest to new parts.
func (l *partList) distributeRows(t plan.Task, folder string, s partSource) error {
	left := s.written().Records
	for {
		at, begun := l.last[folder]
		if !begun || l.parts[at].Records == int64(l.output.PartRows) {
			if len(l.parts) >= l.mostParts {
				return fmt.Errorf("output.part_rows = %d makes more than the %d parts that runtime.memory can list: raise either of them", l.output.PartRows, l.mostParts)
			}
			var part manifest.Part
			at = len(l.parts)
			part.Name, part.Named = l.name(t, folder)
			l.parts, l.sources = append(l.parts, part), append(l.sources, nil)
		}
		rows := min(left, int64(l.output.PartRows)-l.parts[at].Records)
		if rows < left && s.cut == nil {
			l.cuts++
			s.cut = &pieceCut{Cut: output.Cut{Style: l.style, Rows: l.rows[l.parts[at].Named], Piece: s.written()}, number: l.cuts}
		}
		if s.cut != nil {
			s.slice, s.cut.Slices = len(s.cut.Slices), append(s.cut.Slices, output.Written{Records: rows})
		}
		l.parts[at].Records += rows
		l.sources[at] = append(l.sources[at], s)
		left -= rows
		if left == 0 {
			return nil
		}
	}
}

// cutPieces cuts the pieces that a part shares with its neighbours. It starts at the part's last piece, since the
// goroutine that joins the previous part is probably cutting the first.
func (p *publication) cutPieces(ctx context.Context, part int) error {
	for _, s := range slices.Backward(p.sources[part]) {
		if s.cut == nil {
			continue
		}
		s.cut.once.Do(func() { s.cut.err = p.saveCut(ctx, s.cut) })
		if s.cut.err != nil {
			return s.cut.err
		}
	}
	return nil
}

func (p *publication) saveCut(ctx context.Context, c *pieceCut) error {
	for i := range c.Slices {
		c.Slices[i].Path = p.dir.Path("scratch", fmt.Sprint("slice-", c.number, "-", i))
		if err := p.dir.FS.RemoveAll(c.Slices[i].Path); err != nil {
			return err
		}
	}
	return c.Save(ctx, p.dir.FS)
}

// removeSlices deletes the slices of a part that has been joined.
func (p *publication) removeSlices(part int) (err error) {
	for _, s := range p.sources[part] {
		if s.cut != nil {
			err = errors.Join(err, p.dir.FS.RemoveAll(s.written().Path))
		}
	}
	return err
}
