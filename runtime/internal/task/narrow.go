package task

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// symptom identifies a failure by its input, its file and its signature, so that a verdict is reused only for the same one.
func symptom(f *desc.Failure, read desc.Read) string {
	var file string
	if len(read.Splits) > 0 {
		file = read.Splits[0].File.Path
	}
	return fmt.Sprint(read.Input, file, signature(f))
}

// explain returns the failure to report under a verdict: that on its culprit, or else f, with the verdict's finding.
func explain(v *desc.Verdict, f *desc.Failure) *desc.Failure {
	explained := *cmp.Or(v.Culprit, f)
	explained.Finding, explained.Verdict = v.Finding, v
	return &explained
}

// narrow looks for the records that caused err in reads[0]; taken is how many records the task had read before that.
// It searches the other reads too while the job may skip more, so that one more attempt will do.
func (a *attempt) narrow(err error, reads []desc.Read, taken int64) error {
	f, ok := codeFailure(err)
	if !ok || f.Role != wire.Map || a.replay.Failed != nil {
		return err
	}
	room := max(0, a.MaySkip-int64(len(a.Excluded)))
	switch {
	case f.BadFile:
		return a.blameDecoded(f, reads[0])
	case skippable(f) && f.Step != "" && f.Record != nil && a.MaySkip == 0:
		return a.earliestFailure(f, reads[0])
	case !skippable(f), f.Record != nil && room == 0:
		return err
	case a.Verdict != nil && a.Verdict.Symptom == symptom(f, reads[0]) && a.MaySkip <= a.Verdict.MaySkip:
		return explain(a.Verdict, f)
	}
	n := narrowing{attempt: a.sideAttempt("narrow"), room: room}
	defer n.attempt.close()
	n.attempt.skips.init(a.files, n.attempt.Description)
	n.attempt.count(wire.MapInputRecords, taken)
	// If a search stops early, the first failure is reported, and the next attempt finds the other records.
	finding, err := n.search(reads[0], f)
	for _, read := range reads[1:] {
		if err != nil || finding != "" || room == 0 || len(n.skips) == 0 || n.culprit != nil {
			break
		}
		finding, err = n.search(read, nil)
	}
	switch {
	case a.ctx.Err() != nil:
		return a.ctx.Err()
	case n.culprit != nil:
		failure := explain(&desc.Verdict{Symptom: n.symptom, MaySkip: a.MaySkip, Culprit: n.culprit}, f)
		failure.Exclude = n.skips
		return failure
	case len(n.skips) > 0:
		return &desc.Failure{Cause: desc.RecordsToSkip, Exclude: n.skips, Message: fmt.Sprintf("%s; the task runs again without the records at fault, %d in all", f, len(n.skips))}
	case err != nil:
		f.Finding = "The search for the records at fault failed: " + err.Error()
		return f
	case f.Record != nil:
		f.Finding = "That did not happen there a second time, so the record is not skipped."
		return f
	}
	return explain(&desc.Verdict{Symptom: symptom(f, reads[0]), MaySkip: a.MaySkip, Finding: finding}, f)
}

// earliestFailure returns a pipeline's failure on its first bad record, given that it died on some record. Steps take
// batches, so the records before that one may not yet have reached the step that fails on them.
func (a *attempt) earliestFailure(f *desc.Failure, read desc.Read) *desc.Failure {
	if a.decodes(read) {
		return a.earliestRow(f, read)
	}
	side := a.sideAttempt("narrow")
	defer side.close()
	side.skips.init(a.files, side.Description)
	records, err := side.newSpool(read)
	if err != nil {
		return f
	}
	defer records.close()
	p := prober{attempt: side, read: read, spool: records, neverSkips: true}
	for skippable(f) {
		n, err := records.find(f.Record, 0)
		if err != nil || n == 0 {
			break
		}
		earlier := p.probe(a.Limits.Timeout, span{0, n})
		if earlier == nil || earlier.Record == nil || samePlace(earlier.Record, f.Record) {
			break
		}
		f = earlier
	}
	return f
}

// skippable reports whether a mapper's failure ended its run, and may be a record's fault.
func skippable(f *desc.Failure) bool {
	return f.Died && (f.ByCommand || f.AmidCalls || f.Record != nil)
}

// A narrowing gathers the bad records of a task.
type narrowing struct {
	attempt *attempt
	room    int64
	skips   []desc.Skip
	culprit *desc.Failure // the first bad record beyond the allowance of skips
	symptom string        // of the culprit
}

// search adds the bad records of a read to n.skips. The failure is nil if the mapper has not yet run on this read.
// The finding says why the search gave up, or found no record.
func (n *narrowing) search(read desc.Read, failure *desc.Failure) (finding string, err error) {
	a := n.attempt
	if !a.Code.Maps[read.Input].External() || a.recordsLeft(read) == 0 {
		return "", nil
	}
	if a.decodes(read) {
		return n.searchRows(read, failure)
	}
	records, err := a.newSpool(read)
	if err != nil {
		return "", err
	}
	defer records.close()
	s := search{prober: prober{attempt: a, read: read, spool: records, bad: map[int64]bool{}}, timeout: a.Limits.Timeout}
	if failure == nil {
		failure = s.probe(s.timeout, span{0, toTheEnd})
		if failure == nil {
			return "", s.err
		}
	}
	sure := len(n.skips)
	for f, proven := range s.culprits(failure) {
		if int64(len(n.skips)) == n.room {
			n.culprit, n.symptom = f, symptom(f, read)
			break
		}
		if proven && sure == len(n.skips) {
			sure++
		}
		n.skips = append(n.skips, desc.Skip{Place: f.Record.Place(), Reason: reason(f), Step: f.Step})
	}
	if s.contextMatters {
		n.skips = n.skips[:sure]
	}
	return s.finding, s.err
}

// reason is what _skipped.jsonl says of a failure. A command's last words are all that tells one exit from another.
func reason(f *desc.Failure) string {
	if last := lastLine(f.Detail); f.ByCommand && last != "" {
		return fmt.Sprintf("%s: %.300s", f.Message, last)
	}
	return f.Message
}

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }
