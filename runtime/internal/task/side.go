package task

import (
	"os"
	"path/filepath"

	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/spill"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

// checkTables finds damage to the tables that a plugin is about to map, and would trust. A worker reads each once, unless it is touched.
func (r *Runner) checkTables(a *attempt) error {
	checked := map[string]int64{}
	if err := r.fetchTables(a); err != nil {
		return err
	}
	for name, t := range a.Tables {
		info, err := os.Stat(a.tablePaths[name])
		if err != nil {
			return &desc.Failure{Cause: desc.DamagedRun, Run: t.Path, Message: err.Error()}
		}
		checked[t.Path] = info.ModTime().UnixNano()
		if checked[t.Path] == r.checkedTables[t.Path] {
			continue
		}
		if sum, err := store.FileCRC(a.ctx, a.files, a.tablePaths[name]); err != nil {
			return err
		} else if sum != t.Digest {
			return &desc.Failure{Cause: desc.DamagedRun, Run: t.Path, Message: t.Path + " is damaged"}
		}
	}
	r.checkedTables = checked
	return nil
}

// writeSideStages gives the attempt a directory with the records of other stages as text, and links to its other side files.
func (a *attempt) writeSideStages() error {
	a.sideDir = a.Code.Side.Dir
	if len(a.SideStages) == 0 {
		return nil
	}
	a.sideDir, a.stagesDir = filepath.Join(a.scratch.Dir, "side"), filepath.Join(a.scratch.Dir, "stages")
	for _, dir := range []string{a.sideDir, a.stagesDir} {
		if err := a.files.MkdirAll(dir); err != nil {
			return err
		}
	}
	w := output.NewWriter(a.files, desc.Style{Format: spec.Text, Separator: "\t", Compression: spec.None}, output.Rows{}, new(meter.Meter))
	defer w.Release()
	for name, runs := range a.SideStages {
		if err := w.Begin(filepath.Join(a.stagesDir, name)); err != nil {
			return err
		}
		if err := a.eachBatchOf(runs, a.workspace, w.Write); err != nil {
			return err
		}
		if _, err := w.Finish(); err != nil {
			return err
		}
	}
	if a.Code.Side.Dir != "" {
		if err := a.files.LinkEntries(a.Code.Side.Dir, a.sideDir); err != nil {
			return err
		}
	}
	return a.files.LinkEntries(a.stagesDir, a.sideDir)
}

// openStageRun opens a run of one partition.
func (a *attempt) openStageRun(run desc.StageRun) (*spill.Reader, error) {
	if a.runMemory == nil {
		a.runMemory = make([]byte, spill.ReaderMemory)
	}
	return a.openRunIn(run, a.runMemory)
}

func (a *attempt) openRunIn(run desc.StageRun, memory []byte) (*spill.Reader, error) {
	r, err := spill.OpenAt(a.ctx, a.files, run.Path, run.Size, memory)
	if err != nil {
		return nil, err
	}
	if err = r.Expect(run.Digest); err == nil {
		_, err = r.Select(0)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// eachBatchOf reads some runs, one after another, in memory of [spill.ReaderMemory] bytes.
func (a *attempt) eachBatchOf(runs []desc.StageRun, memory []byte, sink batches.Sink) error {
	for _, run := range runs {
		if err := a.eachBatch(run, memory, sink); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) eachBatch(run desc.StageRun, memory []byte, sink batches.Sink) error {
	r, err := a.openRunIn(run, memory)
	if err != nil {
		return err
	}
	defer r.Close()
	for a.ctx.Err() == nil {
		batch, err := r.Next()
		if batch == nil {
			return err
		}
		if err := sink(batch); err != nil {
			return err
		}
	}
	return a.ctx.Err()
}
