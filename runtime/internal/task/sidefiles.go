package task

import (
	"path/filepath"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/spec"
)

// sideFiles says where user code finds the side files of an attempt.
type sideFiles struct {
	dir       string // holds all of them
	stagesDir string // holds those that are the records of other stages; empty if there are none
}

// writeSideFiles writes the records of the stages that serve as side files, as text, and links them into one
// directory with the other side files. It reads the runs through the given memory.
func writeSideFiles(a *attempt, memory []byte) (sideFiles, error) {
	if len(a.SideStages) == 0 {
		return sideFiles{dir: a.Code.Side.Dir}, nil
	}
	side := sideFiles{dir: filepath.Join(a.temp.Dir, "side"), stagesDir: filepath.Join(a.temp.Dir, "stages")}
	for _, dir := range []string{side.dir, side.stagesDir} {
		if err := a.files.MkdirAll(dir); err != nil {
			return side, err
		}
	}
	w := output.NewWriter(a.files, desc.OutputStyle{Format: spec.Text, Separator: "\t", Compression: spec.None}, output.RowFormat{}, new(meter.Meter))
	defer w.Release()
	for name, runs := range a.SideStages {
		if err := w.Begin(filepath.Join(side.stagesDir, name)); err != nil {
			return side, err
		}
		if err := eachBatchOf(a, runs, memory, w.Write); err != nil {
			return side, err
		}
		if _, err := w.Finish(); err != nil {
			return side, err
		}
	}
	if a.Code.Side.Dir != "" {
		if err := a.files.LinkEntries(a.Code.Side.Dir, side.dir); err != nil {
			return side, err
		}
	}
	return side, a.files.LinkEntries(side.stagesDir, side.dir)
}
