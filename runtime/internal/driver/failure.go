package driver

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/escape"
	"github.com/mrt/mrt/runtime/internal/sched"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
)

func describeFailure(d *desc.Description, f *desc.Failure) *manifest.Failure {
	described := &manifest.Failure{Message: f.Error(), Step: f.Step, Log: d.Log, Stack: f.Detail}
	if hint := hintOnBytes(d, f); hint != "" {
		line, rest, _ := strings.Cut(described.Message, "\n")
		described.Message = strings.TrimSpace(line + " (" + hint + ")\n" + rest)
	}
	if f.Finding != "" {
		described.Message += "\n" + f.Finding
	} else if len(f.Lead) > 0 {
		described.Message += "\nIt was given this record after " + quoted(d.Text(&f.Lead[0])) + ", as it treats its first line differently."
	}
	r := f.Record
	switch {
	case r == nil:
	case r.Source.Decoded:
		described.File, described.Row = string(r.Source.File), r.Offset
	case f.Role == wire.Map:
		described.File, described.Offset, described.Record = string(r.Source.File), &r.Offset, quoted(d.Text(r))
		described.Line = f.Line.Number
	case r.OnValue:
		described.Key, described.Value = quoted(r.Key), quoted(r.Value)
	default:
		described.Key = quoted(r.Key)
	}
	return described
}

// hintOnBytes suggests what may be wrong with the bytes of a record on which a mapper failed, or returns "".
func hintOnBytes(d *desc.Description, f *desc.Failure) string {
	const notUTF8 = "the file has bytes that are not UTF-8: if it is in another encoding, set input.encoding"
	r := f.Record
	if r == nil || f.Role != wire.Map || r.Source.Layout != nil || !bytes.HasPrefix(r.Source.File, []byte("/")) {
		return ""
	}
	text := d.Text(r)
	switch t := r.Source.Table; {
	case textscan.StartsWithHole(text):
		return "it " + textscan.HoleAdvice
	case t != nil && !utf8.ValidString(strings.Join(t.Columns, ",")), !utf8.Valid(text):
		return notUTF8
	case len(text) > 0 && 3*bytes.Count(text, []byte{0}) > len(text):
		// UTF-16 without a byte-order mark has a NUL after every ASCII character.
		return notUTF8
	}
	return ""
}

// quoted shows a record or a key on one line.
func quoted(b []byte) string {
	const shown = 300
	if len(b) <= shown {
		return strconv.Quote(string(b))
	}
	return fmt.Sprintf("%q... (%d bytes)", b[:shown], len(b))
}

// giveUp reports a task that has used its attempts, and stores what replay needs.
func (l *ledger) giveUp(id sched.TaskID, a *attempt, f *desc.Failure) {
	described := describeFailure(a.Description, f)
	l.code = codeOf(f)
	if l.options.Trial > 0 {
		described.Log = ""
		l.message = described.String()
		return
	}
	l.message = fmt.Sprintf("task %s (%s) failed after %s: %s",
		a.ID, escape.Printable(a.Provenance.Subject), english.Plural(l.attempts(id), "attempt", ""), described)
	replayable := f.Role != "" && (!f.ByCommand || f.Role == wire.Map && f.Record != nil)
	if f.Malformed {
		l.message += "\n\nMend the file." + l.skipAdvice(id, f)
	} else if replayable {
		err := l.dir.SaveFailure(store.FailedAttempt{Description: a.Description, Failure: f, Stage: a.Provenance.Stage, Types: a.TypesRead()})
		if err == nil {
			l.message += "\n\nmrt replay runs that call alone. " + l.fixAdvice(f) + l.skipAdvice(id, f)
		}
	} else if l.sched.State == sched.Waiting {
		l.message += "\n\n" + l.fixAdvice(f)
	}
	if f.Role != "" && !f.Malformed && l.sched.State != sched.Waiting {
		l.message += l.redoAdvice(f.Step, a.Provenance.Stage)
	}
	if l.sched.State == sched.Waiting {
		l.notice("%s", l.message)
		l.nextSave = time.Time{}
	}
}

func codeOf(f *desc.Failure) manifest.Code {
	switch {
	case f.Record != nil && !f.Blameless, f.Cause == desc.BadValue && f.Role == "":
		return manifest.BadRecord
	case f.Role != "":
		return manifest.BadCode
	case f.Cause == desc.BadInput:
		return manifest.BadInput
	}
	return manifest.OtherError
}

func (l *ledger) fixAdvice(f *desc.Failure) string {
	switch {
	case !l.options.Watch:
		return "Mend the code and submit again; if the fix does not change what finished tasks emit, --keep-finished keeps them."
	case f.ByCommand:
		return "The job is waiting for a fix: save the script."
	case len(l.spec.Commands) > 0:
		return "The job is waiting for a fix: save the script or the plugin, or use mrt swap."
	}
	return "The job is waiting for a fix: save or rebuild the plugin, or use mrt swap."
}

func (l *ledger) skipAdvice(id sched.TaskID, f *desc.Failure) string {
	allowed := l.spec.Runtime.SkipRecords
	switch {
	case f.BadFile && l.spec.Runtime.SkipFiles == 0:
		return "\nTo go on without such files instead, set runtime.skip_files."
	case f.BadFile, f.Role != wire.Map || f.Record == nil || f.Blameless || f.Finding != "" || textscan.StartsWithHole(f.Record.Value) || !l.graph.task(id).Stage.ReadsRecords():
		return ""
	case allowed == 0 && l.options.Watch:
		return "\nTo drop such records instead, mrt kill the job and submit it again with runtime.skip_records set."
	case allowed == 0:
		return "\nTo drop such records instead, set runtime.skip_records."
	default:
		return fmt.Sprintf("\nSkipping it would pass runtime.skip_records, which is %d.", allowed)
	}
}
