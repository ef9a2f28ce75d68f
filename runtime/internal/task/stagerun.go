package task

import (
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// openStageRun opens the run of an earlier stage, which has one partition.
func openStageRun(a *attempt, run desc.StageRun, memory []byte) (*spill.Reader, error) {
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

// eachBatchOf passes the batches of some runs to sink, one run after another. It needs memory of [spill.ReaderMemory] bytes.
func eachBatchOf(a *attempt, runs []desc.StageRun, memory []byte, sink batches.Sink) error {
	for _, run := range runs {
		if err := eachBatch(a, run, memory, sink); err != nil {
			return err
		}
	}
	return nil
}

func eachBatch(a *attempt, run desc.StageRun, memory []byte, sink batches.Sink) error {
	r, err := openStageRun(a, run, memory)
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
