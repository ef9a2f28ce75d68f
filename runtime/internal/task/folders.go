package task

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/collect"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/output"
)

// folders takes the lines that go to folders of the output, named or routed. It sorts them by
// folder as it would map output, so any number of folders need one open file and no more memory.
type folders struct {
	attempt   *attempt
	memory    []byte
	scratch   merge.Scratch
	collector *collect.Collector
	lines     batches.Builder
	router    output.Router
	writer    *output.Writer
	line      []byte
	last      []byte // the folder of the latest line
	changes   int    // how often the folder has changed, which bounds the number of folders
}

func (f *folders) init(a *attempt) {
	*f = folders{attempt: a, scratch: merge.Scratch{Dir: filepath.Join(a.scratch.Dir, "folders")}, router: output.NewRouter(a.Output)}
	var rows output.Rows
	routes := a.Output.Folder != "" && !a.ToRun && (a.Kind == desc.Reduce || a.Partitions == 0) && a.Segment == nil
	for i := 0; a.Segment != nil && a.Output.Folder != "" && i < len(a.Segment.Sinks); i++ {
		if n := a.Code.Pipeline.Node(a.Segment.Sinks[i].Node); a.Segment.Sinks[i].Kind == wire.ToPart && n.Output == "" {
			routes, rows = true, output.RowsOf(n, a.Code.Formats)
		}
	}
	if f.writer = output.NewWriter(a.files, a.Output, rows, a.meter); len(a.Output.Named) > 0 || routes {
		share := len(a.workspace) / desc.FolderShare &^ 4095
		f.memory, a.workspace = a.workspace[:share:share], a.workspace[share:]
	}
	f.lines.Sink = func(batch []byte) error {
		if f.collector == nil {
			f.collector = collect.New(a.ctx, collect.Config{Memory: f.memory, SortBuffer: len(f.memory), SpillPercent: 1, Partitions: 1, Merge: f.mergeConfig()})
		}
		return f.collector.Write(batch)
	}
	a.onClose(func() {
		if f.collector != nil {
			f.collector.Close()
		}
	})
}

func (f *folders) mergeConfig() merge.Config {
	c := f.attempt.mergeConfig()
	c.Scratch = &f.scratch
	return c
}

func (f *folders) add(folder, key, value []byte) error {
	if !bytes.Equal(folder, f.last) {
		f.last, f.changes = append(f.last[:0], folder...), f.changes+1
	}
	f.line = f.writer.AppendLine(f.line[:0], key, value)
	return f.lines.Append(folder, nil, f.line)
}

// destination sends each record to the folder that its key chooses.
func (f *folders) destination() destination {
	var routed int64
	return destination{func(batch []byte) error {
		return wire.Each(batch, func(key, _, value []byte) error {
			routed++
			return f.add(f.router.Folder(key), key, value)
		})
	}, func() (int64, error) { return routed, nil }}
}

// named takes a batch for the named outputs, whose records are laid out as package wire says.
func (f *folders) named(batch []byte) error {
	return wire.Each(batch, func(name, key, value []byte) error {
		if !slices.Contains(f.attempt.Output.Named, string(name)) {
			return wire.ErrMalformed
		}
		if f.attempt.Kind == desc.Sample {
			return nil
		}
		return f.add(name, key, value)
	})
}

// checkCount refuses too many parts before any is written.
func (f *folders) checkCount(m *merge.Merge) error {
	a := f.attempt
	if a.Limits.Folders == 0 || f.changes <= a.Limits.Folders {
		return nil
	}
	var tally merge.Tally
	if err := m.Partition(a.ctx, 0, tally.Write); err != nil {
		return err
	}
	if int(tally.Groups) > a.Limits.Folders {
		return desc.TooManyParts(int(tally.Groups), a.Limits.Folders)
	}
	return nil
}

// finish writes a part for each folder.
func (f *folders) finish() error {
	a := f.attempt
	if err := f.lines.Flush(); err != nil || f.collector == nil {
		return err
	}
	run, err := f.scratch.Next(a.files)
	if err != nil {
		return err
	}
	if _, _, err := f.collector.Finish(run.Path); err != nil {
		return err
	}
	m, err := merge.Open(a.ctx, f.mergeConfig(), f.memory, []merge.Run{run}, 1)
	if err != nil {
		return err
	}
	defer m.Close()
	if err := f.checkCount(m); err != nil {
		return err
	}
	return f.writeParts(m)
}

// writeParts writes each group of the merged lines, whose keys are their folders, as a part.
func (f *folders) writeParts(m *merge.Merge) error {
	a := f.attempt
	w := f.writer
	defer w.Release()
	var groups batches.Groups
	var name string // of the open part, if there is one
	finishPart := func() error {
		if name == "" {
			return nil
		}
		folder, _ := groups.Previous()
		_, err := a.finishPart(w, string(folder))
		return err
	}
	write := func(batch []byte) error {
		groups.Begin(batch)
		for groups.Next() {
			if groups.First {
				if err := finishPart(); err != nil {
					return err
				}
				name = fmt.Sprint("folder-", len(a.result.Files))
				if err := w.Begin(filepath.Join(a.Dir, name)); err != nil {
					return err
				}
			}
			_, _, line := groups.Fields()
			if err := w.WriteLine(line); err != nil {
				return err
			}
		}
		return groups.Err()
	}
	if err := m.Partition(a.ctx, 0, write); err != nil {
		return err
	}
	return finishPart()
}
