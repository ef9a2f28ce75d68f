package task

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// An inputMapper passes an attempt's reads through their mappers.
type inputMapper struct {
	*attempt
	input    *inputReader
	starter  *mapperStarter
	skips    *skipList
	sections sectionPlan
	thinner  *thinner // if set, chooses which records reach the mapper
}

func newInputMapper(a *attempt, code *userCode, skips *skipList) *inputMapper {
	return &inputMapper{
		attempt: a, input: &inputReader{attempt: a, tracer: code.tracer}, skips: skips, sections: sectionPlan{phase: a.Phase},
		starter: &mapperStarter{code: code, skips: skips, skipsFailures: a.MaySkip > 0 || a.isTrial},
	}
}

// newTrial returns the mapper of a new trial attempt, which leaves out the same files and records as m and makes the
// same cuts, but has its own allowance of skips. The caller must close it.
func (m *inputMapper) newTrial(name string) *inputMapper {
	a := m.attempt.newTrial(name)
	trial := newInputMapper(a, m.starter.code.forTrial(a), newSkipList(a, m.skips.excluded))
	trial.input.bad = badFiles{names: maps.Clone(m.input.bad.names), replaced: maps.Clone(m.input.bad.replaced)}
	trial.sections.uncut, trial.starter.lastSource = m.sections.uncut, m.starter.lastSource
	return trial
}

// mapInto reads and maps all of the task's input.
func (m *inputMapper) mapInto(sink batches.Sink) error {
	reads := readsByProcess(m.Description)
	var r *input.Reader
	for i, read := range reads {
		if i == 0 || read.Input != reads[i-1].Input {
			r = m.input.newReader(read)
			m.onClose(r.Close)
		}
		taken := m.result.Counters[wire.MapInputRecords]
		if err := m.mapRead(r, read, sink); err != nil {
			if m.input.bad.tainted && m.ctx.Err() == nil { // the failure may stem from records of a bad file
				return m.input.bad.again()
			}
			return findBadRecords(m, m.input.blameFile(err, read, r.ReadArchive), reads[i:], taken)
		}
		m.input.takeFindings(r, read)
	}
	if err := m.input.bad.finish(m.result); err != nil {
		return err
	}
	return m.skips.finish(m.result)
}

// readsByProcess cuts the task's reads into one for each process of a mapper.
func readsByProcess(d *desc.Description) (reads []desc.Read) {
	for _, read := range d.Reads {
		// A command learns its file from its environment, so each file needs a process.
		for d.Code.Maps[read.Input].Command != nil && len(read.Splits) > 1 {
			n := 1
			for n < len(read.Splits) && read.Splits[n].File.Path == read.Splits[0].File.Path {
				n++
			}
			if n == len(read.Splits) {
				break
			}
			var first desc.Read
			first, read = cutRead(read, n)
			reads = append(reads, first)
		}
		reads = append(reads, read)
	}
	return reads
}

// cutRead divides a read after its first n splits.
func cutRead(r desc.Read, n int) (first, rest desc.Read) {
	first, rest = r, r
	first.Splits, rest.Splits = r.Splits[:n], r.Splits[n:]
	if r.Limits != nil {
		rest.Limits = r.Limits[n:]
	}
	return first, rest
}

// mapRead maps one read, through the intake that suits its mapper and its limits.
func (m *inputMapper) mapRead(r *input.Reader, read desc.Read, sink batches.Sink) error {
	code := m.Code.Maps[read.Input]
	if m.input.recordsLeft(read) == 0 {
		return nil
	}
	if !code.External() {
		return m.input.readInto(r, read, m.recordIntake(read, &identityMapper{Builder: batches.Builder{Sink: m.meter.Outside(meter.Reading, sink)}, keyed: m.Inputs[read.Input].Keyed}))
	}
	if pipelineDecodes(m.Phase, read) {
		return m.mapFiles(r, read, new(fileIntake), sink)
	}
	if m.sections.cutsAny(read) {
		return m.mapSections(r, read, sink)
	}
	user, finish, err := m.starter.start(read, sink)
	if err != nil {
		return err
	}
	// A plugin takes whole blocks, unless the host has to pick out some of the records.
	var in intake = m.recordIntake(read, user)
	if feeder, isPlugin := user.(*child.MapFeeder); isPlugin && m.thinner == nil && read.Records == 0 && read.Limits == nil {
		in = &blockIntake{excluded: m.skips.excluded, MapFeeder: feeder}
	} else if isPlugin && m.thinner == nil && m.SamplesSizes() {
		in = &windowIntake{m.recordIntake(read, user), blockIntake{excluded: m.skips.excluded, MapFeeder: feeder, smallBlocks: true}}
	}
	if err := m.input.readInto(r, read, in); err != nil {
		return err
	}
	p, err := finish()
	if err != nil {
		return err
	}
	if _, ok := in.(*blockIntake); ok {
		m.count(wire.MapInputRecords, p.records)
	} else if single, ok := in.(*recordIntake); ok && single.ordered > 0 && code.Command != nil && m.Segment.Sinks[0].Kind != wire.ToPart {
		return &desc.Failure{Cause: desc.BadInput, Message: fmt.Sprintf("stage %q reads records that were emitted with an order, and its mapper is a command, which would lose that; "+
			"map with a plugin or with no mapper, or emit the records with no order", m.Provenance.Stage)}
	}
	for _, split := range read.Splits {
		if split.File.Opaque && !m.input.bad.names[split.File.Path] && !blob.IsObject(split.File.Path) {
			err = cmp.Or(err, input.Verify(m.ctx, split.File))
		}
	}
	return err
}

// recordIntake returns an intake for a read that finds each record in the host, and passes it to a mapper.
func (m *inputMapper) recordIntake(read desc.Read, to mapper) *recordIntake {
	if m.thinner != nil {
		m.thinner.mapper, to = to, m.thinner
	}
	return &recordIntake{attempt: m.attempt, skips: m.skips, step: readingStep(&m.Code, read), mapper: to}
}

// readingStep names the step of a pipeline that takes a read's records, as its plugin would name it in a failure.
func readingStep(code *desc.Code, read desc.Read) string {
	for _, step := range code.Pipeline.Steps {
		if step.Name == code.Maps[read.Input].Entry {
			return step.String()
		}
	}
	return ""
}
