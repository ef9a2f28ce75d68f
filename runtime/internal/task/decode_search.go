package task

import (
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

const notAgain = "That did not happen there a second time, so nothing is skipped."

// A rowSearch finds the decoded rows on which a pipeline's process dies. The host cannot keep such rows, so each probe decodes them again.
type rowSearch struct {
	attempt *attempt
	read    desc.Read
	err     error // of the host's own, after which every probe passes

	neverSkips bool // an error or a panic ends a probe too
}

// probe runs the pipeline on the rows that an intake chooses, and drops its output.
func (s *rowSearch) probe(in *fileIntake) *desc.Failure {
	if s.err != nil {
		return nil
	}
	a := s.attempt.sideAttempt("probe")
	defer a.close()
	a.skips.excluded, a.neverSkips = s.attempt.skips.excluded, s.neverSkips
	err := a.mapSomeRows(s.read, in, discard)
	if f, ok := codeFailure(err); ok {
		return f
	}
	s.err = err
	return nil
}

// rowsAfter chooses rows by how far they lie after one. The zero place is before the first row of the read.
func rowsAfter(row desc.Place, wanted span) *fileIntake {
	in := &fileIntake{first: row.File, choice: wire.RowChoice{From: row.Offset + wanted.from}}
	if wanted.to != toTheEnd {
		in.choice.To = row.Offset + wanted.to
	}
	return in
}

// recurs reports whether the process dies at the same place again: on that row alone, or else after all the rows before it.
func (s *rowSearch) recurs(f *desc.Failure) bool {
	for _, in := range []*fileIntake{onlyRow(f.Record.Place()), new(fileIntake)} {
		if again := s.probe(in); again != nil && again.Died && again.BadFile == f.BadFile && samePlace(again.Record, f.Record) {
			return true
		}
	}
	return false
}

// bisect returns the failure on the first row after one that ends the process amid calls, which name no row, or nil if it finds none.
func (s *rowSearch) bisect(after desc.Place) *desc.Failure {
	window := span{0, firstWindow}
	for {
		in := rowsAfter(after, window)
		if s.probe(in) != nil {
			break
		} else if !in.choice.Reached(in.decoded) {
			return nil
		}
		window = span{window.to, 2 * window.to}
	}
	for window.to-window.from > 1 {
		if half := (span{window.from, (window.from + window.to) / 2}); s.probe(rowsAfter(after, half)) != nil {
			window = half
		} else {
			window.from = half.to
		}
	}
	in := rowsAfter(after, window)
	f := s.probe(in)
	if f != nil && f.Record == nil {
		source := wire.Source{File: []byte(in.file), Tag: s.attempt.Inputs[s.read.Input].Tag, Decoded: true}
		f.Record = &desc.Record{Source: source, Offset: in.choice.To - in.fileStart}
	}
	return f
}

// searchRows is [narrowing.search] for a read that the pipeline decodes.
func (n *narrowing) searchRows(read desc.Read, f *desc.Failure) (finding string, err error) {
	s := rowSearch{attempt: n.attempt, read: read}
	if f == nil {
		f = s.probe(new(fileIntake))
	}
	for after := (desc.Place{}); f != nil && skippable(f) && !f.BadFile; f = s.probe(rowsAfter(after, span{0, toTheEnd})) {
		if f.Record == nil {
			if f = s.bisect(after); f == nil || f.Record == nil || !skippable(f) || f.BadFile {
				return noSingleRecord, s.err
			}
		} else if !s.recurs(f) {
			return needsContext, s.err
		}
		if int64(len(n.skips)) == n.room {
			n.culprit, n.symptom = f, symptom(f, read)
			break
		}
		after = f.Record.Place()
		n.skips = append(n.skips, desc.Skip{Place: after, Reason: reason(f), Step: f.Step})
		if read.Records > 0 { // the later rows may lie beyond those that the task takes
			break
		}
	}
	return "", s.err
}

// earliestRow is [attempt.earliestFailure] for a read that the pipeline decodes. The rows of earlier files have passed all steps.
func (a *attempt) earliestRow(f *desc.Failure, read desc.Read) *desc.Failure {
	s := rowSearch{attempt: a, read: read, neverSkips: true}
	for f.Died && f.Record.Offset > 1 {
		earlier := s.probe(rowsAfter(desc.Place{File: string(f.Record.Source.File)}, span{0, f.Record.Offset - 1}))
		if earlier == nil || earlier.Record == nil || earlier.Record.Offset >= f.Record.Offset {
			break
		}
		f = earlier
	}
	return f
}

// blameDecoded has the task run again without a file whose decoding ends the process, if the job may and that is no chance.
func (a *attempt) blameDecoded(f *desc.Failure, read desc.Read) error {
	if !f.Died || !a.SkipsFiles {
		return f
	}
	if s := (rowSearch{attempt: a, read: read}); !s.recurs(f) {
		f.Finding = notAgain
		return f
	}
	a.bad.add(undecodable(f))
	return a.bad.again()
}
