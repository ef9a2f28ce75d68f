package call

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/wire"
)

// Create implements sdk.Task.
func (t *Task) Create(name string) (*os.File, error) {
	start := t.config.Start
	hidden := func(part string) bool {
		return strings.HasPrefix(part, "_") || strings.HasPrefix(part, ".") || strings.HasPrefix(part, "part-")
	}
	switch {
	case start.Role != wire.Map && start.Role != wire.Reduce:
		return nil, wire.Lasting(errors.New("only a running mapper, reducer or step may create a file"))
	case !fs.ValidPath(name) || slices.ContainsFunc(strings.Split(name, "/"), hidden):
		return nil, Blameless(wire.Lasting(fmt.Errorf(`cannot create %q: use a relative path in UTF-8, with no name in it that is empty or starts with ".", "_" or "part-"`, name)))
	}
	path := filepath.Join(string(start.FilesDir), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, Blameless(err)
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil, Blameless(wire.Lasting(fmt.Errorf("the task has already created %q: keep that file, or choose another name", name)))
	} else if err != nil {
		return nil, Blameless(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.created = append(t.created, f)
	return f, nil
}

// CloseFiles closes the files that user code has left open.
func (t *Task) CloseFiles() (failure error) {
	for _, f := range t.created {
		if err := f.Close(); !errors.Is(err, os.ErrClosed) {
			failure = errors.Join(failure, err)
		}
	}
	return failure
}
