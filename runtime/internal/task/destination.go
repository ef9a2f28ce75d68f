package task

import (
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/spill"
	"github.com/mrt/mrt/runtime/spec"
)

// A destination takes a task's final records.
type destination struct {
	write batches.Sink
	// finish adds the files to the result, and returns how many records they hold.
	finish func() (int64, error)
}

func (a *attempt) openDestination() (destination, error) {
	switch {
	case a.ToRun:
		w, err := spill.Create(a.files, filepath.Join(a.Dir, runName), 1, a.Shuffle.Compression == spec.LZ4, a.meter)
		if err != nil {
			return destination{}, err
		}
		a.onClose(w.Release)
		// The blocks decide what a sample of the run takes, so they must not follow the batches, whose size follows the memory.
		blocks := &batches.Builder{Sink: w.Write}
		return destination{func(batch []byte) error {
			return wire.Each(batch, blocks.Append)
		}, func() (int64, error) {
			if err := blocks.Flush(); err != nil {
				return 0, err
			}
			run, err := w.Finish()
			a.addRun(run)
			return run.Records, err
		}}, nil
	case a.Output.Folder != "":
		return destination{a.folders.route, func() (int64, error) { return a.folders.routed, nil }}, nil
	}
	const name = "part"
	w, err := output.Create(a.files, filepath.Join(a.Dir, name), a.Output, a.meter)
	if err != nil {
		return destination{}, err
	}
	a.onClose(w.Release)
	w.WriteHeader(a.Code.Header)
	return destination{w.Write, func() (int64, error) { return a.finishPart(w, name, "") }}, nil
}

func (a *attempt) addRun(run spill.Summary) {
	a.result.Files = append(a.result.Files, desc.ResultFile{Kind: desc.RunFile, Name: runName, Size: run.Size, Records: run.Records, Sum: run.Digest})
}

func (a *attempt) finishPart(w *output.Writer, name, folder string) (records int64, err error) {
	written, err := w.Finish()
	a.result.Files = append(a.result.Files, desc.ResultFile{
		Kind: desc.PartFile, Name: name, Folder: folder, Size: written.Size, Records: written.Records, Sum: uint64(written.CRC),
	})
	if !slices.Contains(a.Output.Named, folder) {
		a.count(wire.BytesWritten, written.Size)
	}
	return written.Records, err
}
