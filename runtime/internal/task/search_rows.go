package task

import (
	"iter"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// A rowSearch is the [readSearch] for files that the pipeline decodes. The host never has their rows, so each probe
// decodes the files again, and tells the plugin which rows to pass on.
type rowSearch struct{ *probeRunner }

func (rowSearch) close() {}

// probe runs the pipeline on the rows that an intake chooses.
func (s rowSearch) probe(in *fileIntake) *desc.Failure {
	return s.runProbe(func(trial *inputMapper) error { return trial.mapSomeRows(s.read, in, discard) })
}

func (s rowSearch) probeAll() *desc.Failure { return s.probe(new(fileIntake)) }

// probeBefore looks only in the row's own file, since the rows of earlier files have passed all steps.
func (s rowSearch) probeBefore(r *desc.Record) *desc.Failure {
	if r.Offset <= 1 {
		return nil
	}
	f := s.probe(rowsAfter(desc.RecordPosition{File: string(r.Source.File)}, recordRange{0, r.Offset - 1}))
	if f == nil || f.Record == nil || f.Record.Offset >= r.Offset {
		return nil
	}
	return f
}

func (s rowSearch) culprits(f *desc.Failure) iter.Seq2[*desc.Failure, bool] {
	mayBeRow := func(f *desc.Failure) bool { return f != nil && skippable(f) && !f.BadFile }
	return func(yield func(*desc.Failure, bool) bool) {
		for after := (desc.RecordPosition{}); mayBeRow(f); f = s.probe(rowsAfter(after, recordRange{0, toTheEnd})) {
			if f.Record == nil {
				if f = s.bisect(after); !mayBeRow(f) || f.Record == nil {
					s.finding = noSingleRecord
					return
				}
			} else if !s.recurs(f) {
				s.finding = needsContext
				return
			}
			// If the read has a limit, the later rows may lie beyond those that the task takes.
			if !yield(f, true) || s.read.Records > 0 {
				return
			}
			after = f.Record.Position()
		}
	}
}

// rowsAfter returns an intake that passes on a range of rows, counted from just after the given row.
// The zero place lies before the first row of the read.
func rowsAfter(row desc.RecordPosition, wanted recordRange) *fileIntake {
	in := &fileIntake{first: row.File, choice: wire.RowChoice{From: row.Offset + wanted.from}}
	if wanted.to != toTheEnd {
		in.choice.To = row.Offset + wanted.to
	}
	return in
}

// recurs reports whether the process dies at the same place again: on that row alone, or else after all the rows before it.
func (s rowSearch) recurs(f *desc.Failure) bool {
	for _, in := range []*fileIntake{onlyRow(f.Record.Position()), new(fileIntake)} {
		if again := s.probe(in); again != nil && again.Died && again.BadFile == f.BadFile && samePlace(again.Record, f.Record) {
			return true
		}
	}
	return false
}

// bisect finds the first row after the given one on which the process dies, when it died with calls in flight and so
// named no row. It returns the failure on that row, or nil if it finds none.
func (s rowSearch) bisect(after desc.RecordPosition) *desc.Failure {
	window := recordRange{0, firstWindow}
	for {
		in := rowsAfter(after, window)
		if s.probe(in) != nil {
			break
		} else if !in.choice.Reached(in.decoded) {
			return nil
		}
		window = recordRange{window.to, 2 * window.to}
	}
	for window.to-window.from > 1 {
		window = window.failingPart(2, func(half recordRange) bool { return s.probe(rowsAfter(after, half)) != nil })
	}
	in := rowsAfter(after, window)
	f := s.probe(in)
	if f != nil && f.Record == nil {
		source := wire.Source{File: []byte(in.file), Tag: s.parent.Inputs[s.read.Input].Tag, Decoded: true}
		f.Record = &desc.Record{Source: source, Offset: in.choice.To - in.fileStart}
	}
	return f
}
