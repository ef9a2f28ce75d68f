package task

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/opened"
)

// badFiles are the files that an attempt goes on without. The driver decides whether the job may.
type badFiles struct {
	list     []desc.BadFile
	names    map[string]bool
	replaced map[desc.Place]bool // members of archives
	tainted  bool                // the mapper has had records of one
}

func (b *badFiles) add(f desc.BadFile) {
	if b.names == nil {
		b.names, b.replaced = map[string]bool{}, map[desc.Place]bool{}
	}
	switch {
	case f.Replaced && !b.replaced[f.Place]:
		b.list, b.replaced[f.Place] = append(b.list, f), true
	case !f.Replaced && !b.names[f.File]:
		b.list, b.names[f.File] = append(b.list, f), true
	}
}

// takeReplaced adds the members that a reader has found to be replaced. An archive that is read in one pass shows that only after their records.
func (b *badFiles) takeReplaced(r *input.Reader) {
	if len(r.FoundReplaced) == 0 {
		return
	}
	// A member that was damaged may be among them, and its name is then that of a sound one.
	b.list, b.tainted = slices.DeleteFunc(b.list, func(f desc.BadFile) bool { return !f.Replaced }), true
	clear(b.names)
	for _, place := range r.FoundReplaced {
		b.add(desc.BadFile{Place: place, Problem: "a later member replaces the one here", Replaced: true})
	}
	r.FoundReplaced = nil
}

// finish has the task run again if its output holds a part of a bad file.
func (b *badFiles) finish(r *desc.Result) error {
	if b.tainted {
		return b.again()
	}
	r.BadFiles = slices.DeleteFunc(slices.Clone(b.list), func(f desc.BadFile) bool { return f.Replaced })
	return nil
}

func (b *badFiles) again() error {
	return &desc.Failure{Cause: desc.RecordsToSkip, BadFiles: b.list, Message: fmt.Sprintf("%s; the task runs again without that file", input.ErrorOf(b.list[len(b.list)-1]))}
}

func (a *attempt) newReader(read desc.Read) *input.Reader {
	o := a.Inputs[read.Input].Options
	o.Fields = a.Code.Maps[read.Input].Fields
	r := input.NewReader(a.ctx, o)
	r.LeaveOut, r.Replaced = func(name string) bool { return a.bad.names[name] }, a.bad.replaced
	r.ExpectsBadRecords = a.MaySkip > 0
	if o.Decoder != nil {
		r.DecoderLog = opened.NewLog(a.traced)
	}
	return r
}

// takeFindings notes what a reader has learnt, beside the records.
func (a *attempt) takeFindings(r *input.Reader, read desc.Read) {
	a.readArchive = a.readArchive || r.ReadArchive
	a.ownFiles.add(r.DecoderLog)
	for kind, text := range r.Warnings {
		if place := r.WarningPlaces[kind]; place.Offset >= 0 && a.result.Warnings[kind] == "" {
			a.result.WarningLines[kind] = desc.Line{Place: place}
		}
		a.warn(kind, text)
	}
	for _, name := range slices.Sorted(maps.Keys(r.FoundColumns)) {
		a.result.Fields = append(a.result.Fields, wire.FieldReport{Field: desc.ColumnsKey(a.Inputs[read.Input].Tag), Name: name, Found: r.FoundColumns[name]})
	}
	clear(r.FoundColumns)
}

func (a *attempt) warn(kind, text string) {
	if a.result.Warnings == nil {
		a.result.Warnings = map[string]string{}
	}
	if a.result.Warnings[kind] == "" {
		a.result.Warnings[kind] = text
	}
}

// blameFile looks whether a record that failed is only the rubbish that a damaged file gives before its check sum is met,
// or lies in a member of an archive that a later one replaces.
func (a *attempt) blameFile(err error, read desc.Read, metArchive bool) error {
	f, ok := errors.AsType[*desc.Failure](err)
	if !ok || f.Record == nil && (!f.ByCommand || f.Role != wire.Map) || a.replay.Failed != nil {
		return err
	}
	// A command does not tell which record it failed on, but it is given only one file.
	holdsCulprit := func(file *desc.InputFile) bool { return f.Record == nil || file.Holds(string(f.Record.Source.File)) }
	at := slices.IndexFunc(read.Splits, func(s desc.Split) bool { return holdsCulprit(s.File) })
	if at < 0 {
		return err
	}
	mayBeDamaged := a.SkipsFiles && read.Splits[at].File.Compressed()
	if !mayBeDamaged && (!metArchive || read.Records > 0) {
		return err
	}
	r := a.newReader(read)
	defer r.Close()
	_ = r.Open(read.Splits[at]) // Err has it
	for more := true; more; more = r.NextFile() {
		for reading := mayBeDamaged; reading; {
			reading = r.Next()
		}
		if bad, ok := input.BadFile(r.Err()); ok && mayBeDamaged && holdsCulprit(&desc.InputFile{Path: bad.File}) {
			a.bad.add(bad)
			a.bad.tainted = true
		}
	}
	a.bad.takeReplaced(r)
	if a.bad.tainted {
		return a.bad.again()
	}
	return err
}
