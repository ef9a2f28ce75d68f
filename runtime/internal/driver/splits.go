package driver

import (
	"bufio"
	"encoding/json"
	"errors"
	"iter"
	"os"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/store"
)

// A Split is a line of splits.jsonl.
type Split struct {
	Path   string `json:"path"`
	Start  int64  `json:"start"`
	Length int64  `json:"length"`
	Task   string `json:"task"`
}

// Splits yields the splits task by task.
func Splits(p *plan.Plan) iter.Seq[Split] {
	return func(yield func(Split) bool) {
		for t := range p.Tasks {
			if t.Kind != desc.Map {
				continue
			}
			id := t.ID()
			for s := range t.Splits {
				if !yield(Split{s.File.Path, s.Start, s.Length, id}) {
					return
				}
			}
		}
	}
}

func writeSplits(dir *store.Job, p *plan.Plan) error {
	f, err := dir.FS.OpenFile(dir.Path("splits.jsonl"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 64<<10)
	encoder := json.NewEncoder(w)
	for s := range Splits(p) {
		_ = encoder.Encode(s) // Flush returns the error
	}
	return errors.Join(w.Flush(), f.Close())
}
