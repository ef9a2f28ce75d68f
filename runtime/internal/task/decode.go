package task

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
)

// When a pipeline decodes its files itself, the host has only their bytes. The records are the rows that the plugin makes of them. Any
// that are to be left out are therefore dropped by the plugin, which the host tells about them at the start of each file.

func pipelineDecodes(phase *desc.Phase, read desc.Read) bool {
	return input.TraitsOf(phase.Inputs[read.Input].Options.Format).Binary
}

// A fileIntake streams whole files to a step that decodes them.
type fileIntake struct {
	blockIntake
	choice wire.RowChoice
	// If first names a file, the files before it are passed over. If alone is set too, so are those after it.
	first string
	alone bool

	attempt *attempt
	read    desc.Read
	process *roleProcess
	// The rest is kept up to date only if the rows or the bytes have a limit, since it takes a wait for the plugin.
	decoded   int64  // how many rows the plugin has decoded
	file      string // the current file
	fileStart int64  // how many rows came before that file
}

// mapFiles maps a read of files that the pipeline decodes.
func (m *inputMapper) mapFiles(r *input.Reader, read desc.Read, in *fileIntake, sink batches.Sink) error {
	c, err := m.starter.config(read)
	if err != nil {
		return err
	}
	var rejected []desc.BadFile // the process's receiver owns it until the process is closed
	c.Reject = func(f *desc.Failure) error {
		// A panic, which has a stack as its detail, is as likely a fault of the code as of the file. It fails
		// the task, unless the job may skip files.
		if m.isReplay || f.Detail != "" && !m.SkipsFiles {
			return f
		}
		rejected = append(rejected, undecodable(f))
		return nil
	}
	in.process = new(roleProcess)
	if in.process.Process, err = child.Start(m.ctx, c, sink); err != nil {
		return err
	}
	defer func() {
		in.process.close()
		for _, f := range rejected {
			m.input.bad.add(f)
			m.input.bad.tainted = m.input.bad.tainted || m.Kind == desc.Map
		}
	}()
	in.attempt, in.read = m.attempt, read
	in.blockIntake = blockIntake{excluded: m.skips.excluded, MapFeeder: child.NewMapFeeder(timedFeed{in.process, m.meter})}
	if read.Records > 0 {
		in.choice.To = m.input.recordsLeft(read)
	}
	if m.thinner != nil {
		in.choice.Share = m.thinner.rate
	}
	if err := m.input.readInto(r, read, in); err != nil {
		return err
	}
	if err := m.starter.code.finish(in.process); err != nil {
		return err
	}
	if read.Records == 0 { // with a limit, the rows have been counted file by file
		m.count(wire.MapInputRecords, in.process.records)
	}
	return nil
}

// undecodable describes the bad file behind a failure of the function that decodes it.
func undecodable(f *desc.Failure) desc.BadFile {
	const longest = 1000
	problem := fmt.Sprintf("at row %d, the step %s %.*s", f.Record.Offset, f.Step, longest, f.Message)
	return desc.BadFile{RecordPosition: desc.RecordPosition{File: string(f.Record.Source.File), Offset: -1}, Problem: problem}
}

func (in *fileIntake) takeFile(r *input.Reader, source wire.Source, left *readLimit, progress func() error) error {
	name := string(source.File)
	if in.first != "" && in.first != name {
		return nil
	}
	in.first, in.file, in.fileStart, source.Decoded = "", name, in.decoded, true
	choice := in.choice
	for _, skip := range in.excluded.between(name, 0, math.MaxInt64) {
		choice.Excluded = append(choice.Excluded, skip.Offset)
	}
	choice.Excluded = slices.Compact(choice.Excluded)
	start, _ := json.Marshal(choice) // plain data always encodes
	in.SetSource(source)
	isLimited, bytesBefore := choice.To > 0 || left.bytes < math.MaxInt64/2, left.bytes
	if err := in.send(wire.FileStart, start, isLimited); err != nil {
		return err
	}
	last := wire.FileCut
	// A sample's window is read past its limit until it yields a row, since a decoder may read much before it emits any.
	for !choice.Reached(in.decoded) && (left.bytes > 0 || in.decoded == in.fileStart) {
		if !r.Next() {
			if r.Err() == nil {
				last = wire.FileEnd
			}
			break
		}
		left.bytes -= int64(len(r.Raw))
		if err := cmp.Or(in.send(wire.FileBytes, r.Raw, isLimited), progress()); err != nil {
			return err
		}
	}
	err := in.send(last, nil, isLimited)
	if in.attempt.SamplesSizes() {
		in.attempt.result.Sampled += bytesBefore - left.bytes
	}
	if in.read.Records > 0 {
		left.records -= in.decoded - in.fileStart
	}
	if in.alone || choice.Reached(in.decoded) {
		left.records = 0
	}
	return err
}

// send adds a frame for the plugin. If wait is set, it waits for the plugin to catch up, and updates in.decoded.
func (in *fileIntake) send(kind string, value []byte, wait bool) error {
	if err := in.Add([]byte(kind), value, 0); err != nil || !wait {
		return err
	}
	if err := in.Sync(); err != nil {
		return err
	}
	in.decoded = child.RowsDecoded(in.process.Process)
	return nil
}

// mapSomeRows maps the rows that an intake chooses. It starts at the split that holds the intake's first file.
func (m *inputMapper) mapSomeRows(read desc.Read, in *fileIntake, sink batches.Sink) error {
	at := slices.IndexFunc(read.Splits, func(s desc.Split) bool { return s.File.Holds(in.first) })
	_, read = cutRead(read, max(at, 0))
	read.Records = 0
	r := m.input.newReader(read)
	defer r.Close()
	return m.mapFiles(r, read, in, sink)
}

// onlyRow returns the intake that passes on nothing but one row.
func onlyRow(row desc.RecordPosition) *fileIntake {
	return &fileIntake{first: row.File, alone: true, choice: wire.RowChoice{From: row.Offset - 1, To: row.Offset}}
}
