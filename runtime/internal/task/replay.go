package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/internal/column"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// A Replay is one failed call, to be run again alone.
type Replay struct {
	Failed     *desc.Failure
	Out, Named batches.Sink
	Log        io.Writer
	Attach     child.Attach // if set, supplies the failed role's process
}

// Replay runs the role's Setup, the call if the failure had one, and its Cleanup.
func (r *Runner) Replay(ctx context.Context, d *desc.Description, replay Replay) *desc.Failure {
	a, err := r.prepare(ctx, d, new(meter.Meter), replay.Log)
	if err != nil {
		return Classify(err)
	}
	defer a.close()
	if replay.Failed.Role != wire.Combine {
		parts, err := newPartWriter(a.attempt, a.code.tablePaths)
		if err != nil {
			return Classify(err)
		}
		var sinks []batches.Sink
		for _, sink := range a.Segment.Sinks {
			sinks = append(sinks, showRows(parts, sink, replay.Out))
		}
		replay.Out = bySink(sinks)
	}
	a.isReplay, a.code.replay = true, replay
	rp := replayer{attempt: a.attempt, Replay: replay, workspace: a.workspace, mapper: a.mapper, code: a.code}
	if err := rp.replayCall(); err != nil {
		return Classify(err)
	}
	return nil
}

// showRows turns the records for a pipeline's output into lines with no key, which a person can read. The plugin
// encodes them in the job's own format and folders, so that a replay fails on any row that the job could not write.
func showRows(parts *partWriter, sink wire.Sink, to batches.Sink) batches.Sink {
	if sink.Kind != wire.ToPart || !parts.Output.Typed {
		return to
	}
	n := parts.Code.Pipeline.Node(sink.Node)
	schema, router := parts.rowsOf(n).Schema, parts.layout.Router(n.Output)
	return rewrite(to, func(out *batches.Builder, key, _, value []byte) error {
		if router != nil {
			if _, err := router.Folder(key); err != nil {
				return err
			}
		}
		if schema == nil {
			return out.Append(nil, nil, value)
		}
		root, err := column.Decode(nil, value)
		if err != nil || len(root) != 1 {
			return wire.ErrMalformed
		}
		for row := 0; row < root[0].Len && err == nil; row++ {
			err = out.Append(nil, nil, schema.AppendJSON(nil, &root[0], row, 0))
		}
		return err
	})
}

// A replayer runs one failed call again.
type replayer struct {
	*attempt
	Replay
	workspace []byte
	mapper    *inputMapper
	code      *userCode
}

func (rp replayer) replayCall() error {
	role, record := rp.Failed.Role, rp.Failed.Record
	code := map[wire.Role]desc.Role{wire.Combine: rp.Code.Combine, wire.Reduce: rp.Code.Reduce, wire.Partition: rp.Code.Partition}[role]
	if role == wire.Map {
		code = rp.Code.Maps[rp.InputOf(record)]
	}
	switch {
	case code.Command != nil && rp.Attach != nil:
		return errors.New("only a Go plugin can attach, and the spec has a command: replay without --attach")
	case role == wire.Map && record != nil && code.External():
		return rp.replayRecord(record)
	case !code.External() || code.Command != nil:
		return fmt.Errorf("the spec no longer has the %s code that failed: submit it again", role)
	case record != nil && (role == wire.Reduce || role == wire.Combine):
		return rp.replayKey(role, code, record.Key)
	}
	var p *roleProcess
	var err error
	if role == wire.Map {
		p, err = rp.mapper.starter.startProcess(desc.Read{Input: rp.InputOf(record)}, rp.Out)
	} else {
		p, err = rp.code.start(role, code, rp.Out)
	}
	if err != nil {
		return err
	}
	if record != nil {
		if err := p.Feed(child.Batch{Records: wire.Append(nil, record.Key, nil, nil)}); err != nil {
			return err
		}
	}
	return rp.code.finish(p)
}

// replayRecord maps the record that failed, after any records that the mapper needs to see first, such as a header.
func (rp replayer) replayRecord(record *desc.Record) error {
	own := desc.Read{Input: rp.InputOf(record)}
	for _, read := range readsByProcess(rp.Description) {
		if read.Input == own.Input && slices.ContainsFunc(read.Splits, func(s desc.Split) bool { return s.File.Holds(string(record.Source.File)) }) {
			own = read
		}
	}
	if record.Source.Decoded {
		return rp.replayRow(own, record.Position())
	}
	err := rp.mapper.mapRecords(own, rp.Out, func(add func(*desc.Record) error) error {
		for _, r := range rp.Failed.Lead {
			if err := add(&r); err != nil {
				return err
			}
		}
		return add(record)
	})
	if f, ok := codeFailure(err); ok && f.ByCommand && f.Record == nil {
		f.Record = record
	}
	return err
}

// replayRow decodes a file again, as far as the row that failed.
func (rp replayer) replayRow(read desc.Read, row desc.RecordPosition) error {
	in := onlyRow(row)
	err := rp.mapper.mapSomeRows(read, in, rp.Out)
	bad := rp.mapper.input.bad.list
	switch {
	case err != nil:
		return err
	case len(bad) > len(rp.BadFiles):
		return input.ErrorOf(bad[len(bad)-1])
	case in.decoded < row.Offset-1:
		return fmt.Errorf("the step now decodes only %d rows of that file, so there is none to replay: submit the job again", in.decoded)
	}
	return nil
}

// replayKey gathers a key's values again, and runs the reducer or the combiner on them. A reduce task finds
// them in the map outputs, and a map task has to map its input again.
func (rp replayer) replayKey(role wire.Role, code desc.Role, key []byte) error {
	shuffled := &shuffleReader{attempt: rp.attempt, workspace: rp.workspace}
	runs := shuffled.mapOutputs()
	if rp.Kind != desc.Reduce {
		if err := rp.files.MkdirAll(rp.Dir); err != nil {
			return err
		}
		c := newSorter(rp.ctx, rp.workspace, rp.mergeConfig())
		rp.onClose(c.Close)
		if err := rp.mapper.mapInto(withOtherSinks(&rp.Segment, only(key, c.Write), discard)); err != nil {
			return err
		}
		runs = []merge.Run{{Path: filepath.Join(rp.Dir, runName)}}
		if _, _, err := c.Finish(runs[0].Path); err != nil {
			return err
		}
	}
	r, err := startReducer(rp.code, role, code, rp.Out)
	if err != nil {
		return err
	}
	if rp.Hashed != desc.NotHashed {
		err = joinUnsorted(shuffled, rp.code.counts, r, append([]byte{}, key...))
	} else {
		pair, _ := pairAsOf(rp.Phase, rp.code.counts, only(key, r.write))
		err = shuffled.mergeRuns(runs, fromSortKeys(&rp.Shuffle, pair, true))
	}
	if err != nil {
		return err
	}
	return r.finish()
}
