package child

import (
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// An unfinishedBatch is a batch whose slot the plugin has given back while a step still holds rows of it. A failure may yet name one
// of its records, so its bytes are kept. They go to a temporary file, since a few waiting rows can each keep a whole batch.
type unfinishedBatch struct {
	Batch // without its records
	path  string
}

// keepUnfinished keeps the batches that start at some positions, and drops any other. Their slots must not have been freed yet.
func (p *pluginProcess) keepUnfinished(starts []wire.Position) error {
	if len(starts)+len(p.unfinished) == 0 {
		return nil
	}
	files, dir := p.config.Files, p.config.TempDir
	for start, b := range p.unfinished {
		if !slices.Contains(starts, start) {
			_ = files.RemoveAll(b.path) // if this fails, the file goes with the attempt's temporary directory
			delete(p.unfinished, start)
		}
	}
	for _, start := range starts {
		if _, kept := p.unfinished[start]; kept {
			continue
		}
		b, found := p.recentBatch(start)
		if !found {
			continue
		}
		path := filepath.Join(dir, "batch-"+rand.Text()) // the sections of a task share the directory
		if err := errors.Join(files.MkdirAll(dir), files.WriteFile(path, b.Records)); err != nil {
			return err
		}
		b.Records = nil
		p.unfinished[start] = unfinishedBatch{b, path}
	}
	return nil
}

// recentBatch returns the batch of a position, if that is one of the last few.
func (p *pluginProcess) recentBatch(at wire.Position) (Batch, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for number := max(p.batches-wire.Slots, 0); number < p.batches; number++ {
		if at.Batch() == wire.At(number, 0) {
			return p.recent[number%wire.Slots], true
		}
	}
	return Batch{}, false
}

// batchAt returns the batch of a position, if the host still has it. An unfinished batch is read from
// its file, since its slot may have been filled again.
func (p *pluginProcess) batchAt(at wire.Position) (Batch, bool) {
	kept, isKept := p.unfinished[at.Batch()]
	if !isKept {
		return p.recentBatch(at)
	}
	var err error
	kept.Records, err = p.config.Files.ReadFile(kept.path)
	return kept.Batch, err == nil
}
