package task

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/collect"
	"github.com/mrt/mrt/runtime/internal/desc"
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
	a, err := r.newAttempt(ctx, d, new(meter.Meter), replay.Log)
	if err == nil {
		if replay.Failed.Role != wire.Combine {
			replay.Out = a.withOtherSinks(replay.Out, replay.Out)
		}
		a.replay = replay
		err = a.replayCall()
		a.close()
	}
	if err != nil {
		return Classify(err)
	}
	return nil
}

func (a *attempt) replayCall() error {
	role, record := a.replay.Failed.Role, a.replay.Failed.Record
	code := map[wire.Role]desc.Role{wire.Combine: a.Code.Combine, wire.Reduce: a.Code.Reduce, wire.Partition: a.Code.Partition}[role]
	if role == wire.Map {
		code = a.Code.Maps[a.InputOf(record)]
	}
	switch {
	case code.Command != nil && a.replay.Attach != nil:
		return errors.New("only a Go plugin can attach, and the spec has a command: replay without --attach")
	case role == wire.Map && record != nil && code.External():
		return a.replayRecord(code, record)
	case !code.External() || code.Command != nil:
		return fmt.Errorf("the spec no longer has the %s code that failed: submit it again", role)
	case record != nil && (role == wire.Reduce || role == wire.Combine):
		return a.replayKey(role, code, record.Key)
	}
	p, err := a.start(role, code, a.replay.Out)
	if err != nil {
		return err
	}
	if record != nil {
		if err := p.Feed(child.Batch{Records: wire.Append(nil, record.Key, nil, nil)}); err != nil {
			return err
		}
	}
	return a.finish(p)
}

// replayRecord maps a record, after the lead that it needs.
func (a *attempt) replayRecord(code desc.Role, record *desc.Record) error {
	a.reading = desc.Read{Input: a.InputOf(record)}
	for _, read := range a.readsByProcess() {
		if read.Input == a.reading.Input && slices.ContainsFunc(read.Splits, func(s desc.Split) bool { return s.File.Holds(string(record.Source.File)) }) {
			a.reading = read
		}
	}
	if record.Source.Decoded {
		return a.replayRow(record.Place())
	}
	err := a.mapRecords(code, a.replay.Out, func(add func(*desc.Record) error) error {
		for _, r := range a.replay.Failed.Lead {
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

// replayKey gathers a key's values again: from the map outputs, or for a combiner by mapping the split.
func (a *attempt) replayKey(role wire.Role, code desc.Role, key []byte) error {
	runs := a.mapOutputs()
	if a.Kind != desc.Reduce {
		if err := a.files.MkdirAll(a.Dir); err != nil {
			return err
		}
		c := collect.New(a.ctx, collect.Config{
			Memory: a.workspace, SortBuffer: len(a.workspace), SpillPercent: 1, Partitions: 1, Merge: a.mergeConfig(),
		})
		a.onClose(c.Close)
		if err := a.mapInto(a.withOtherSinks(only(key, c.Write), discard)); err != nil {
			return err
		}
		runs = []merge.Run{{Path: filepath.Join(a.Dir, runName)}}
		if _, _, err := c.Finish(runs[0].Path); err != nil {
			return err
		}
	}
	r, err := a.startReducer(role, code, a.replay.Out)
	if err != nil {
		return err
	}
	if a.Hashed != desc.NotHashed {
		err = a.joinUnsorted(r, append([]byte{}, key...))
	} else {
		pair, _ := a.pairAsOf(only(key, r.write))
		err = a.shuffle(runs, a.fromSortKeys(pair, true))
	}
	if err != nil {
		return err
	}
	return r.finish()
}

// only passes on the records of one key.
func only(wanted []byte, sink batches.Sink) batches.Sink {
	return rewrite(sink, func(out *batches.Builder, key, order, value []byte) error {
		if !bytes.Equal(key, wanted) {
			return nil
		}
		return out.Append(key, order, value)
	})
}
