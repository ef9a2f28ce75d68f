// Package merge merges sorted runs, and counts the keys that come out.
//
// Every merge takes runs that are neighbours in input order, and prefers the earlier of two
// equal records, so the values of a key keep their order through any number of passes.
package merge

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// Config holds what an attempt's merges may use.
type Config struct {
	FS       disk.FS
	Factor   int // the most runs to have open
	Oversize int // the memory for records longer than a block; two runs are merged even if they need more
	Compress spill.Compression
	Unsorted bool // the runs are concatenated, and not merged
	Meter    *meter.Meter
	Temp     *TempDir
	OpenRuns spill.OpenRuns // for the runs that are not temporary; may be nil
	Read     *atomic.Int64  // if set, counts the bytes read from runs that are not temporary
}

// A TempDir is the directory for an attempt's temporary files. It gives each temporary run a name of its own.
type TempDir struct {
	Dir  string
	made int
}

// Next names a new run, and makes its directory.
func (s *TempDir) Next(files disk.FS) (Run, error) {
	s.made++
	return Run{Path: filepath.Join(s.Dir, fmt.Sprintf("spill-%d", s.made)), Temporary: true}, files.MkdirAll(s.Dir)
}

// A Run is a file to merge.
type Run struct {
	Path           string
	FirstPartition int         // the file's number for the merge's partition 0
	Temporary      bool        // deleted once merged
	Digest         uint64      // the digest that the file must have, or 0 if unknown
	Copy           *spill.Copy // if set, a local copy that is read in place of Path
}

// A Merge is a set of open runs, few enough for one pass.
type Merge struct {
	Config
	ExtraMerges int   // merges into temporary runs that Open made
	Spilled     int64 // records that those wrote
	runs        []Run
	readers     []*spill.Reader
	out         batches.Builder
}

// Open opens the runs for their final merge. If one pass cannot take them all, it first merges as few neighbouring runs
// as it can into temporary ones. The readers' buffers are cut from memory.
func Open(ctx context.Context, c Config, memory []byte, runs []Run, partitions int) (*Merge, error) {
	c.Factor = min(c.Factor, len(memory)/spill.ReaderMemory)
	m := &Merge{Config: c}
	// Runs in done have been through this round; those in runs have not.
	for done := []Run(nil); ; {
		excess := len(done) + len(runs) - c.Factor
		want := min(c.Factor, excess+1)
		if excess <= 0 {
			if err := m.open(slices.Concat(done, runs), memory); err != nil {
				return nil, err
			}
			if len(m.runs) == len(done)+len(runs) {
				return m, nil
			}
			// The runs' long records leave no room to open them all. The round goes on where it was, since
			// starting over would rewrite the first runs every time.
			m.release()
			want = c.Factor
		}
		if len(runs) < 2 {
			done, runs = nil, slices.Concat(done, runs)
		}
		if err := m.open(runs[:min(want, len(runs))], memory); err != nil {
			return nil, err
		}
		runs = runs[len(m.runs):]
		merged, err := m.toRun(ctx, partitions)
		m.Close()
		if err != nil {
			return nil, err
		}
		done = append(done, merged)
	}
}

// open opens as many of the runs as there is memory for.
func (m *Merge) open(runs []Run, memory []byte) error {
	oversize := 0
	for i, run := range runs {
		r, err := m.openRun(run, memory[i*spill.ReaderMemory:])
		if err != nil {
			m.Close()
			return err
		}
		oversize += r.Oversize()
		if i >= 2 && r.Oversize() > 0 && oversize > m.Oversize {
			r.Close()
			break
		}
		m.runs, m.readers = append(m.runs, run), append(m.readers, r)
	}
	spare := memory[len(m.readers)*spill.ReaderMemory:]
	for _, r := range m.readers {
		spare = r.Lend(spare)
	}
	return nil
}

func (m *Merge) openRun(run Run, memory []byte) (*spill.Reader, error) {
	if run.Copy != nil {
		return run.Copy.Open(run.Path, memory), nil
	}
	openRuns := m.OpenRuns
	if run.Temporary {
		openRuns = nil
	}
	r, err := openRuns.Open(m.FS, run.Path, memory)
	if err != nil {
		return nil, err
	}
	if err := r.Expect(run.Digest); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (m *Merge) toRun(ctx context.Context, partitions int) (Run, error) {
	run, err := m.Temp.Next(m.FS)
	if err != nil {
		return run, err
	}
	w, err := spill.Create(m.FS, run.Path, partitions, m.Compress, m.Meter)
	if err != nil {
		return run, err
	}
	defer w.Release()
	for p := range partitions {
		w.Begin(p)
		if err := m.Partition(ctx, p, w.Write); err != nil {
			return run, err
		}
	}
	summary, err := w.Finish()
	m.ExtraMerges, m.Spilled = m.ExtraMerges+1, m.Spilled+summary.Records
	return run, err
}

// Partition passes one partition's records to sink, in order.
func (m *Merge) Partition(ctx context.Context, partition int, sink batches.Sink) error {
	defer m.Meter.Since(meter.Merging, time.Now())
	// One batch of every run is read at the start, which may be all of the input. The meter is told how much is
	// read but not yet passed on, so that progress does not jump ahead.
	buffer := func(bytes int) {
		if m.Read != nil {
			m.Meter.Buffered.Add(int64(bytes))
		}
	}
	if m.Read != nil {
		defer m.Meter.Buffered.Store(0)
	}
	var sources []Source
	for i, r := range m.readers {
		records, err := r.Select(m.runs[i].FirstPartition + partition)
		if err != nil {
			return err
		}
		if records > 0 {
			sources = append(sources, func() ([]byte, error) {
				if err := ctx.Err(); err != nil {
					return nil, err
				}
				left := r.Left()
				batch, err := r.Next()
				if m.Read != nil && !m.runs[i].Temporary {
					m.Read.Add(left - r.Left())
				}
				buffer(len(batch))
				return batch, err
			})
		}
	}
	m.out.Sink = m.Meter.Outside(meter.Merging, func(batch []byte) error {
		defer buffer(-len(batch))
		return sink(batch)
	})
	if m.Unsorted {
		return concatenate(sources, m.out.Sink)
	}
	return Sorted(sources, &m.out)
}

func concatenate(sources []Source, sink batches.Sink) error {
	for len(sources) > 0 {
		batch, err := sources[0]()
		if batch == nil {
			sources = sources[1:]
		} else {
			err = sink(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Close closes the runs and deletes the temporary ones.
func (m *Merge) Close() {
	for i, run := range m.runs {
		// A run that cannot be deleted here goes with the attempt's directory.
		if run.Temporary && m.FS.RemoveAll(run.Path) == nil {
			m.Meter.AddTempBytes(-m.readers[i].Summary().Size)
		}
	}
	m.release()
}

// release closes the runs and keeps their files.
func (m *Merge) release() {
	for _, r := range m.readers {
		r.Close()
	}
	m.runs, m.readers = nil, nil
}
