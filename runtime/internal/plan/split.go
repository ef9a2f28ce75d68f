package plan

import (
	"context"

	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/spec"
)

// admit reports whether the driver's memory can hold that many more map tasks. If not, the stage only counts them, so
// that refusing the job takes little memory and can still say how much would be enough.
func (p *Plan) admit(s *Stage, tasks int64) bool {
	p.counted += tasks
	if p.counted <= p.memory/taskCost {
		return true
	}
	s.unbuilt += tasks
	return false
}

// split returns the splits of each map task for one input of files.
func (p *Plan) split(ctx context.Context, s *Stage, i int) (tasks [][]desc.Split, err error) {
	in, files := s.Inputs[i], s.Files[i]
	o := s.Options(i, desc.Limits{MaxRecord: maxRecord(p.Spec.Runtime, p.memory), DecodeMemory: decodeMemory(p.memory)})
	if in.SplitSize() == planner.TaskBytes && in.SplitMax > in.BlockSize && s.ReduceTasks != 0 {
		// The user has not chosen a split size.
		var bytes, toRead int64
		for f := range files {
			whole := desc.Split{File: &files[f], Length: files[f].Size}
			bytes, toRead = bytes+whole.Expanded(), toRead+bytesToRead(whole)
		}
		each := p.bytesPerTask(toRead)
		if in.Ranges != nil && p.Spec.Pipeline.Plugin != "" {
			each = rangedSplitSize
		}
		if in.Format == spec.Parquet {
			// Parquet's splits are measured by their uncompressed size.
			each = min(2*each, planner.TaskBytes)
		}
		in.BlockSize = each * mapGrowth(bytes, in.BlockSize)
	}
	if in.SplitLines == 0 {
		size := in.SplitSize()
		// Whole files may be packed, but each cut surely adds a task.
		if !p.admit(s, input.Cuts(files, size)) {
			size = 1 << 62
		}
		splits, err := input.Splits(ctx, files, size, o)
		return pack(in, splits), err
	}
	r := input.NewReader(ctx, o)
	for f := range files {
		if err := r.SplitByRecords(&files[f], in.SplitLines, func(split desc.Split) {
			if p.admit(s, 1) {
				tasks = append(tasks, []desc.Split{split})
			}
		}); err != nil {
			return nil, err
		}
	}
	return tasks, nil
}
