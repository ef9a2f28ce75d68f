package call

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/internal/wire"
)

// namedBatch is how many bytes for the named outputs are gathered before they are sent.
const namedBatch = 32 << 10

// EmitTo implements sdk.Task.
func (t *Task) EmitTo(output string, key, value []byte) {
	start := t.config.Start
	switch {
	case start.Role != wire.Map && start.Role != wire.Reduce:
		t.fail(errors.New("only a mapper or a reducer may call EmitTo"))
	case !slices.Contains(start.Outputs, output):
		t.failSetting(fmt.Errorf("it emitted to %q, and output.named is %q: add that name in the spec", output, start.Outputs))
	}
	t.checkSize(len(key) + len(value))
	if len(t.named)+len(key)+len(value) > namedBatch {
		t.flushNamed()
	}
	if t.Err() == nil {
		t.named = wire.Append(t.named, []byte(output), key, value)
		t.Progress()
	}
}

func (e *emitter) flushNamed() {
	if len(e.named) == 0 {
		return
	}
	e.flushMain()
	e.sendInPieces(wire.Output{Named: true}, e.named)
	e.named = e.named[:0]
	if cap(e.named) > 4*namedBatch {
		e.named = nil
	}
}

// Path implements sdk.Task.
func (t *Task) Path(name string) (string, error) {
	dir := string(t.config.Start.SideDir)
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err == nil && dir != "" && filepath.IsLocal(name) {
		return path, nil
	}
	var names []string
	entries, _ := os.ReadDir(dir) // an error only leaves the message without names
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return "", wire.Lasting(fmt.Errorf("side file %q: %w; the spec's [files] and [archives] have %q", name, os.ErrNotExist, names))
}
