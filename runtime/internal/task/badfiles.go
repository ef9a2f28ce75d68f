package task

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
)

// badFiles are the files that an attempt goes on without. The driver decides whether the job may.
type badFiles struct {
	list    []desc.BadFile
	names   map[string]bool
	tainted bool // the mapper has had records of one
}

func (b *badFiles) add(f desc.BadFile) {
	if b.names == nil {
		b.names = map[string]bool{}
	}
	if !b.names[f.File] {
		b.list, b.names[f.File] = append(b.list, f), true
	}
}

// finish has the task run again if its output holds a part of a bad file.
func (b *badFiles) finish(r *desc.Result) error {
	if b.tainted {
		return b.again()
	}
	r.BadFiles = slices.Clone(b.list)
	return nil
}

func (b *badFiles) again() error {
	return &desc.Failure{Cause: desc.RecordsToSkip, BadFiles: b.list, Message: fmt.Sprintf("%s; the task runs again without that file", input.ErrorOf(b.list[len(b.list)-1]))}
}

func (a *attempt) newReader(read desc.Read) *input.Reader {
	o := a.Inputs[read.Input].Options
	o.Fields = a.Code.Maps[read.Input].Fields
	r := input.NewReader(a.ctx, o)
	r.LeaveOut = func(name string) bool { return a.bad.names[name] }
	return r
}

// takeFindings notes what a reader has learnt, beside the records.
func (a *attempt) takeFindings(r *input.Reader) {
	a.readArchive = a.readArchive || r.ReadArchive
	for kind, text := range r.Warnings {
		a.warn(kind, text)
	}
}

func (a *attempt) warn(kind, text string) {
	if a.result.Warnings == nil {
		a.result.Warnings = map[string]string{}
	}
	if a.result.Warnings[kind] == "" {
		a.result.Warnings[kind] = text
	}
}

// blameFile looks whether a record that failed is only the rubbish that a damaged file gives before its check sum is met.
func (a *attempt) blameFile(err error, read desc.Read) error {
	f, ok := errors.AsType[*desc.Failure](err)
	if !ok || f.Record == nil || !a.SkipsFiles || a.Kind != desc.Map || a.replay.Failed != nil {
		return err
	}
	name := string(f.Record.Source.File)
	at := slices.IndexFunc(read.Splits, func(s desc.Split) bool { return s.File.Holds(name) && s.File.Compressed() })
	if at < 0 {
		return err
	}
	r := a.newReader(read)
	defer r.Close()
	_ = r.Open(read.Splits[at]) // Err has it
	for more := true; more; more = r.NextFile() {
		for r.Next() {
		}
		if bad, ok := input.BadFile(r.Err()); ok && (&desc.InputFile{Path: bad.File}).Holds(name) {
			a.bad.add(bad)
			return a.bad.again()
		}
	}
	return err
}
