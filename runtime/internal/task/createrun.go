package task

import (
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/batches"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// createRun starts the run in which a sink stores its records for a later stage. The profiler may be nil.
func createRun(a *attempt, sink int, profiler *keyProfiler) (destination, error) {
	name := desc.SinkFile(sink)
	compression := a.compression()
	if maySampleRun(&a.Code.Pipeline, a.Segment.Sinks[sink]) {
		compression.After = 0
	}
	w, err := spill.Create(a.files, filepath.Join(a.Dir, name), 1, compression, a.meter)
	if err != nil {
		return destination{}, err
	}
	a.onClose(w.Release)
	// A sample of the run takes whole blocks, so their bounds must be the same on any machine. The size of the
	// batches depends on the memory, so the records are batched afresh.
	blocks, raw := &batches.Builder{Sink: w.Write}, int64(0)
	return destination{func(batch []byte) error {
		raw += int64(len(batch))
		for at := 0; at < len(batch); {
			s := wire.Cut(batch, at)
			if !s.Valid() {
				return wire.ErrMalformed
			}
			if profiler != nil {
				profiler.add(batch[s.Key:s.Order], 1+s.Order-s.Key+s.End-s.Value)
			}
			if err := blocks.AddWithHeaderRoom(batch[at:s.End], s.Key-at); err != nil {
				return err
			}
			at = s.End
		}
		return nil
	}, func() (int64, error) {
		if err := blocks.Flush(); err != nil {
			return 0, err
		}
		run, err := w.Finish()
		f := runFile(name, run)
		f.Raw = raw
		if profiler != nil {
			f.Profile = profiler.finish(raw)
		}
		a.result.Files = append(a.result.Files, f)
		return run.Records, err
	}}, nil
}

// maySampleRun reports whether a sink's run may be sampled for range boundaries. Its stored bytes must then be the
// same on any machine, so its compression cannot depend on the memory.
func maySampleRun(graph *wire.Pipeline, sink wire.Sink) bool {
	n := graph.Node(sink.Node)
	if n.Kind == wire.Shuffle && !sink.Raw {
		return n.Spread == wire.ByRange
	}
	// Follow the rows downstream. They stay in one stage until they meet a shuffle, so only the first shuffle on each path counts.
	passed := map[string]bool{}
	for next := []*wire.Node{n}; len(next) > 0; next = next[1:] {
		if next[0].Spread == wire.ByRange {
			return true
		}
		for i := range graph.Nodes {
			fed := &graph.Nodes[i]
			if !passed[fed.Name] && (fed.Kind != wire.Shuffle || fed.Spread == wire.ByRange) && slices.Contains(slices.Concat(fed.Inputs...), next[0].Name) {
				passed[fed.Name], next = true, append(next, fed)
			}
		}
	}
	return false
}

func runFile(name string, run spill.Summary) desc.ResultFile {
	return desc.ResultFile{Kind: desc.RunFile, Name: name, Size: run.Size, Records: run.Records, Sum: run.Digest}
}
