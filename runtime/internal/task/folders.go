package task

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/collect"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/output"
)

// A folderWriter writes the lines that go to folders of the output, whether a named output or a template chooses the folder. It sorts
// them by folder, as a map task sorts its output, so that any number of folders need few open files and a fixed amount of memory. Most
// tasks have only a few folders, so the first few are written directly if there is memory for their writers.
type folderWriter struct {
	attempt   *attempt
	parts     *partWriter
	memory    []byte
	temp      merge.TempDir
	collector *collect.Collector
	lines     batches.Builder
	routers   map[string]*output.Router   // by named output, in a job that is not a pipeline
	rows      map[string]output.RowFormat // by output
	writers   map[string]*output.Writer   // by output; they format the lines, and at the end write the sorted ones
	open      []openFolder                // the folders that are written directly; its capacity is their limit
	begun     int
	line      []byte
	last      []byte // the folder of the latest line
	changes   int    // how often the folder has changed, which bounds the number of folders
}

type openFolder struct {
	name string
	*output.Writer
}

// newFolderWriter takes a share of the workspace if the task has any folders to write, and returns the rest.
func newFolderWriter(a *attempt, parts *partWriter, workspace []byte) (_ *folderWriter, rest []byte) {
	f := &folderWriter{attempt: a, parts: parts, temp: merge.TempDir{Dir: filepath.Join(a.temp.Dir, "folders")}}
	f.routers, f.rows = map[string]*output.Router{}, map[string]output.RowFormat{}
	f.writers = map[string]*output.Writer{"": f.newWriter("")}
	for _, name := range a.Output.Named {
		f.routers[name], f.writers[name] = f.parts.layout.Router(name), f.writers[""]
	}
	for _, sink := range a.Segment.Sinks {
		if parts.isRouted(sink) {
			n := a.Code.Pipeline.Node(sink.Node)
			f.rows[n.Output] = parts.rowsOf(n)
			f.writers[n.Output] = f.newWriter(n.Output)
		}
	}
	if len(f.routers)+len(f.rows) > 0 {
		share := len(workspace) / desc.FolderShare &^ 4095
		each := int(output.WriterMemory(a.Output.Compression, a.Output.PageCompression, a.Output.Level)) + 1<<20
		f.open = make([]openFolder, 0, min(share/2/each, desc.OpenFolders))
		size := (share - cap(f.open)*each) &^ 4095
		f.memory, workspace = workspace[:size:size], workspace[share:]
	}
	f.lines.Sink = func(batch []byte) error {
		if f.collector == nil {
			f.collector = newSorter(a.ctx, f.memory, f.mergeConfig())
		}
		return f.collector.Write(batch)
	}
	a.onClose(func() {
		if f.collector != nil {
			f.collector.Close()
		}
		for _, folder := range f.open {
			folder.Release()
		}
		for _, w := range f.writers {
			w.Release()
		}
	})
	return f, workspace
}

func (f *folderWriter) mergeConfig() merge.Config {
	c := f.attempt.mergeConfig()
	c.Temp = &f.temp
	return c
}

func (f *folderWriter) add(lines *output.Writer, folder, key, value []byte) error {
	if !bytes.Equal(folder, f.last) {
		f.last, f.changes = append(f.last[:0], folder...), f.changes+1
	}
	f.line = lines.AppendLine(f.line[:0], key, value)
	for _, open := range f.open {
		if open.name == string(folder) {
			return open.WriteLine(f.line)
		}
	}
	if len(f.open) == cap(f.open) {
		return f.lines.Append(folder, nil, f.line)
	}
	w := f.newWriter(f.parts.layout.OutputOf(string(folder)))
	f.open = append(f.open, openFolder{string(folder), w})
	if err := f.begin(w); err != nil {
		return err
	}
	return w.WriteLine(f.line)
}

func (f *folderWriter) newWriter(name string) *output.Writer {
	return output.NewWriter(f.attempt.files, f.attempt.Output, f.rows[name], f.attempt.meter)
}

func (f *folderWriter) begin(w *output.Writer) error {
	f.begun++
	return w.Begin(filepath.Join(f.attempt.Dir, fmt.Sprint("folder-", f.begun)))
}

// destination sends each record of an output to the folder that its key chooses.
func (f *folderWriter) destination(name string) destination {
	var routed int64
	router, rows, lines := f.parts.layout.Router(name), f.rows[name], f.writers[name]
	return destination{func(batch []byte) error {
		defer f.attempt.meter.Since(meter.Writing, time.Now())
		return wire.Each(batch, func(key, _, value []byte) error {
			routed += rows.Count(value)
			folder, err := router.Folder(key)
			if err != nil {
				return err
			}
			return f.add(lines, folder, key, value)
		})
	}, func() (int64, error) { return routed, nil }}
}

// named takes a batch for the named outputs. Each record has the output's name as its key, and its own key as its order.
func (f *folderWriter) named(batch []byte) error {
	return wire.Each(batch, func(name, key, value []byte) (err error) {
		folder := name
		switch router, isNamed := f.routers[string(name)]; {
		case !isNamed:
			return wire.ErrMalformed
		case f.attempt.Kind == desc.Sample:
			return nil
		case router != nil:
			if folder, err = router.Folder(key); err != nil {
				return err
			}
		}
		return f.add(f.writers[string(name)], folder, key, value)
	})
}

// checkCount fails if the task would write too many parts, before the sorted ones are written.
func (f *folderWriter) checkCount(m *merge.Merge) error {
	a := f.attempt
	if a.Limits.Folders == 0 || f.changes <= a.Limits.Folders {
		return nil
	}
	var tally merge.Tally
	if err := m.Partition(a.ctx, 0, tally.Write); err != nil {
		return err
	}
	if parts := int(tally.Groups) + len(f.open); parts > a.Limits.Folders {
		return desc.TooManyParts(parts, a.Limits.Folders)
	}
	return nil
}

// finish writes a part for each folder, and lists the parts in the result in the order of their folders.
func (f *folderWriter) finish() error {
	a, first := f.attempt, len(f.attempt.result.Files)
	for _, folder := range f.open {
		if _, err := f.parts.finishPart(folder.Writer, folder.name); err != nil {
			return err
		}
	}
	err := f.finishSorted()
	slices.SortStableFunc(a.result.Files[first:], func(a, b desc.ResultFile) int { return cmp.Compare(a.Folder, b.Folder) })
	return err
}

func (f *folderWriter) finishSorted() error {
	a := f.attempt
	if err := f.lines.Flush(); err != nil || f.collector == nil {
		return err
	}
	run, err := f.temp.Next(a.files)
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
func (f *folderWriter) writeParts(m *merge.Merge) error {
	a := f.attempt
	var w *output.Writer
	var groups batches.Groups
	finishPart := func() error {
		if w == nil {
			return nil
		}
		folder, _ := groups.Previous()
		_, err := f.parts.finishPart(w, string(folder))
		return err
	}
	write := func(batch []byte) error {
		groups.Begin(batch)
		for groups.Next() {
			if groups.First {
				if err := finishPart(); err != nil {
					return err
				}
				folder, _, _ := groups.Fields()
				w = f.writers[f.parts.layout.OutputOf(string(folder))]
				if err := f.begin(w); err != nil {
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
