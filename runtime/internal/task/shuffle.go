package task

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// A shuffleReader reads a reduce task's partition of the map outputs.
type shuffleReader struct {
	*attempt
	workspace []byte
	openRuns  spill.OpenRuns // the map outputs that the Runner keeps open between attempts, or nil
}

// mapOutputs returns a reduce task's partition of each map output.
func (s *shuffleReader) mapOutputs() []merge.Run {
	runs := make([]merge.Run, len(s.Runs))
	for i, path := range s.Runs {
		runs[i] = merge.Run{Path: path, FirstPartition: s.Partition}
	}
	for i, digest := range s.RunDigests {
		runs[i].Digest = digest
	}
	return runs
}

// hasRecords reports whether any map output has records for this reduce task.
func (s *shuffleReader) hasRecords() (bool, error) {
	for i, run := range s.mapOutputs() {
		if blob.IsObject(run.Path) {
			if s.RunPartitions[i].Length > 0 {
				return true, nil
			}
			continue
		}
		r, err := s.openRuns.Open(s.files, run.Path, nil)
		if err != nil {
			return false, err
		}
		records, err := r.Select(s.Partition)
		err = cmp.Or(err, r.Expect(run.Digest))
		r.Close()
		if records > 0 || err != nil {
			return true, err
		}
	}
	return false, nil
}

// mergeRuns merges one partition of some runs.
func (s *shuffleReader) mergeRuns(runs []merge.Run, sink batches.Sink) error {
	if err := s.fetch(runs); err != nil {
		return err
	}
	config := s.mergeConfig()
	config.Read, config.OpenRuns = &s.meter.Done, s.openRuns
	m, err := merge.Open(s.ctx, config, s.workspace, runs, 1)
	if err != nil {
		return err
	}
	defer m.Close()
	err = m.Partition(s.ctx, 0, sink)
	s.count(wire.ExtraMerges, int64(m.ExtraMerges))
	s.count(wire.SpilledRecords, m.Spilled)
	s.count(wire.ReduceShuffleBytes, s.meter.Done.Load())
	return err
}

// fetch copies the task's partition of each map output that lies in an object store into one local file, with many requests in flight.
// Reading them directly would make the merge wait for each request in turn, and they need not fit in memory.
func (s *shuffleReader) fetch(runs []merge.Run) error {
	var remote []*merge.Run
	for i := range runs {
		if blob.IsObject(runs[i].Path) {
			remote = append(remote, &runs[i])
		}
	}
	if remote == nil {
		return nil
	}
	defer s.meter.Since(meter.Reading, time.Now())
	if err := s.files.MkdirAll(s.temp.Dir); err != nil {
		return err
	}
	file, err := s.files.OpenFile(filepath.Join(s.temp.Dir, "fetched"), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	s.onClose(file.Release)
	var size int64
	for i, segment := range s.RunPartitions {
		if blob.IsObject(runs[i].Path) {
			runs[i].Copy, size = &spill.Copy{RunPartition: segment, In: file, At: size}, size+segment.Length
		}
	}
	s.meter.AddTempBytes(size)
	return blob.Each(s.ctx, remote, func(ctx context.Context, run *merge.Run) error {
		span := blob.Span{Start: run.Copy.Offset, End: run.Copy.Offset + run.Copy.Length}
		return spill.AsDamage(run.Path, blob.At(ctx, s.files, run.Path).Copy(io.NewOffsetWriter(file, run.Copy.At), run.Path, span))
	})
}
