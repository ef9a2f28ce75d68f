package task

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
)

// badFiles are the files that an attempt goes on without. The driver decides whether the job may.
type badFiles struct {
	list     []desc.BadFile
	names    map[string]bool
	replaced map[desc.RecordPosition]bool // members of archives that a later member of the same name replaces
	tainted  bool                         // the mapper has already been given records of a bad file
}

func (b *badFiles) add(f desc.BadFile) {
	if b.names == nil {
		b.names, b.replaced = map[string]bool{}, map[desc.RecordPosition]bool{}
	}
	switch {
	case f.Replaced && !b.replaced[f.RecordPosition]:
		b.list, b.replaced[f.RecordPosition] = append(b.list, f), true
	case !f.Replaced && !b.names[f.File]:
		b.list, b.names[f.File] = append(b.list, f), true
	}
}

// takeReplaced adds the members that a reader has found to be replaced. In an archive that is read in one pass, that
// shows only after their records have been mapped, so the output is tainted.
func (b *badFiles) takeReplaced(r *input.Reader) {
	if len(r.FoundReplaced) == 0 {
		return
	}
	// A damaged member may be among the replaced ones. Its name then belongs to the sound member that replaces it, so all
	// damage is forgotten, and the next attempt finds again whatever remains.
	b.list, b.tainted = slices.DeleteFunc(b.list, func(f desc.BadFile) bool { return !f.Replaced }), true
	clear(b.names)
	for _, place := range r.FoundReplaced {
		b.add(desc.BadFile{RecordPosition: place, Problem: "a later member replaces the one here", Replaced: true})
	}
	r.FoundReplaced = nil
}

// finish lists the bad files in the result, or has the task run again if its output holds records of one.
func (b *badFiles) finish(r *desc.Result) error {
	if b.tainted {
		return b.again()
	}
	r.BadFiles = slices.DeleteFunc(slices.Clone(b.list), func(f desc.BadFile) bool { return f.Replaced })
	return nil
}

// again returns the failure that has the driver run the task again without the bad files.
func (b *badFiles) again() error {
	return &desc.Failure{Cause: desc.RecordsToSkip, BadFiles: b.list, Message: fmt.Sprintf("%s; the task runs again without that file", input.ErrorOf(b.list[len(b.list)-1]))}
}

// blameFile checks whether a mapper's failure is really the fault of its file, and if so has the task run again without that file.
// A damaged compressed file can yield rubbish before its checksum is reached, and a record may lie in a member of an archive that
// a later member replaces. Any other error is returned as it is.
func (ir *inputReader) blameFile(err error, read desc.Read, metArchive bool) error {
	f, ok := errors.AsType[*desc.Failure](err)
	if !ok || f.Record == nil && (!f.ByCommand || f.Role != wire.Map) || ir.isReplay {
		return err
	}
	// A command does not tell which record it failed on, but it is given only one file.
	holdsCulprit := func(file *desc.InputFile) bool { return f.Record == nil || file.Holds(string(f.Record.Source.File)) }
	at := slices.IndexFunc(read.Splits, func(s desc.Split) bool { return holdsCulprit(s.File) })
	if at < 0 {
		return err
	}
	mayBeDamaged := ir.SkipsFiles && read.Splits[at].File.Compressed()
	if !mayBeDamaged && (!metArchive || read.Records > 0) {
		return err
	}
	r := ir.newReader(read)
	defer r.Close()
	_ = r.Open(read.Splits[at]) // r.Err reports the error
	for more := true; more; more = r.NextFile() {
		for reading := mayBeDamaged; reading; {
			reading = r.Next()
		}
		if bad, ok := input.BadFile(r.Err()); ok && mayBeDamaged && holdsCulprit(&desc.InputFile{Path: bad.File}) {
			ir.bad.add(bad)
			ir.bad.tainted = true
		}
	}
	ir.bad.takeReplaced(r)
	if ir.bad.tainted {
		return ir.bad.again()
	}
	return err
}
