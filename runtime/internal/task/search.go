package task

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// firstWindow is how many records a search tries at first, if the failure names none.
const firstWindow = 1024

// These findings tell the user why a search blames nothing.
const (
	noSingleRecord = "No single record makes it fail, so none is blamed or skipped: the failure needs several records, or was chance."
	needsContext   = "No record is blamed or skipped: whether it fails on a record depends on those before it."
	notAgain       = "That did not happen there a second time, so nothing is skipped."
)

// symptom identifies a failure by its input, its file and its signature, so that a search outcome is reused only for the same failure.
func symptom(f *desc.Failure, read desc.Read) string {
	var file string
	if len(read.Splits) > 0 {
		file = read.Splits[0].File.Path
	}
	return fmt.Sprint(read.Input, file, signature(f))
}

// explain returns the failure to report for a search outcome: the failure on its culprit if it has one, or
// else f, with the outcome's finding.
func explain(v *desc.SearchOutcome, f *desc.Failure) *desc.Failure {
	explained := *cmp.Or(v.Culprit, f)
	explained.Finding, explained.SearchOutcome = v.Finding, v
	return &explained
}

// findBadRecords searches reads[0] for the records that caused err, and returns the error for the task to report. The task had taken
// so many records before that read. While the job may skip more, the later reads are searched too, so that one more attempt will do.
func findBadRecords(m *inputMapper, err error, reads []desc.Read, taken int64) error {
	f, ok := codeFailure(err)
	if !ok || f.Role != wire.Map || m.isReplay {
		return err
	}
	room := max(0, m.MaySkip-int64(len(m.Excluded)))
	switch {
	case f.BadFile:
		return blameDecoded(m, f, reads[0])
	case skippable(f) && f.Step != "" && f.Record != nil && m.MaySkip == 0:
		return earliestFailure(m, f, reads[0])
	case !skippable(f), f.Record != nil && room == 0:
		return err
	case m.SearchOutcome != nil && m.SearchOutcome.Symptom == symptom(f, reads[0]) && m.MaySkip <= m.SearchOutcome.MaySkip:
		return explain(m.SearchOutcome, f)
	}
	b := badRecords{trial: m.newTrial("search"), room: room}
	defer b.trial.close()
	b.trial.count(wire.MapInputRecords, taken)
	// If a search stops early, the records found so far are reported, and the next attempt finds the others.
	finding, err := b.search(reads[0], f)
	for _, read := range reads[1:] {
		if err != nil || finding != "" || room == 0 || len(b.skips) == 0 || b.culprit != nil {
			break
		}
		finding, err = b.search(read, nil)
	}
	switch {
	case m.ctx.Err() != nil:
		return m.ctx.Err()
	case b.culprit != nil:
		failure := explain(&desc.SearchOutcome{Symptom: b.symptom, MaySkip: m.MaySkip, Culprit: b.culprit}, f)
		failure.Exclude = b.skips
		return failure
	case len(b.skips) > 0:
		return &desc.Failure{Cause: desc.RecordsToSkip, Exclude: b.skips, Message: fmt.Sprintf("%s; the task runs again without the records at fault, %d in all", f, len(b.skips))}
	case err != nil:
		f.Finding = "The search for the records at fault failed: " + err.Error()
		return f
	case f.Record != nil:
		f.Finding = "That did not happen there a second time, so the record is not skipped."
		return f
	}
	return explain(&desc.SearchOutcome{Symptom: symptom(f, reads[0]), MaySkip: m.MaySkip, Finding: finding}, f)
}

// earliestFailure returns a pipeline's failure on its first bad record, given that it died on some record. Steps take
// batches, so the records before that one may not yet have reached the step that fails on them.
func earliestFailure(m *inputMapper, f *desc.Failure, read desc.Read) *desc.Failure {
	trial := m.newTrial("search")
	defer trial.close()
	s, err := newReadSearch(&probeRunner{parent: trial, read: read, neverSkips: true})
	if err != nil {
		return f
	}
	defer s.close()
	for skippable(f) {
		earlier := s.probeBefore(f.Record)
		if earlier == nil {
			break
		}
		f = earlier
	}
	return f
}

// blameDecoded has the task run again without a file whose decoding kills the process, if the job may
// skip files and the death happens again.
func blameDecoded(m *inputMapper, f *desc.Failure, read desc.Read) error {
	if !f.Died || !m.SkipsFiles {
		return f
	}
	s := rowSearch{&probeRunner{parent: m, read: read}}
	if !s.recurs(f) {
		f.Finding = notAgain
		return f
	}
	m.input.bad.add(undecodable(f))
	return m.input.bad.again()
}

// skippable reports whether a mapper died or hung in a way that a record may have caused.
func skippable(f *desc.Failure) bool {
	return f.Died && (f.ByCommand || f.AmidCalls || f.Record != nil)
}

// badRecords gathers the records on which a task's mapper dies, over all of its reads.
type badRecords struct {
	trial   *inputMapper // reads the input again, and is the parent of the probes
	room    int64        // how many more records the job may skip
	skips   []desc.Skip
	culprit *desc.Failure // the first bad record beyond the allowance of skips
	symptom string        // the symptom of the culprit
}

// search adds the bad records of a read to b.skips. The failure is nil if the mapper has not yet run on this
// read. The finding says why the search gave up, or found no record.
func (b *badRecords) search(read desc.Read, failure *desc.Failure) (finding string, err error) {
	if !b.trial.Code.Maps[read.Input].External() || b.trial.input.recordsLeft(read) == 0 {
		return "", nil
	}
	p := &probeRunner{parent: b.trial, read: read}
	s, err := newReadSearch(p)
	if err != nil {
		return "", err
	}
	defer s.close()
	if failure == nil {
		if failure = s.probeAll(); failure == nil {
			return "", p.err
		}
	}
	sure := len(b.skips)
	for f, proven := range s.culprits(failure) {
		if int64(len(b.skips)) == b.room {
			b.culprit, b.symptom = f, symptom(f, read)
			break
		}
		if proven && sure == len(b.skips) {
			sure++
		}
		b.skips = append(b.skips, desc.Skip{RecordPosition: f.Record.Position(), Reason: reason(f), Step: f.Step})
	}
	if p.contextMatters {
		b.skips = b.skips[:sure]
	}
	return p.finding, p.err
}

// reason returns what _skipped.jsonl says of a failure. For a command it adds the last line of stderr,
// since only that tells one exit from another.
func reason(f *desc.Failure) string {
	if last := lastLine(f.Detail); f.ByCommand && last != "" {
		return fmt.Sprintf("%s: %.300s", f.Message, last)
	}
	return f.Message
}

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }
