package job

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mrt/mrt/runtime/internal/escape"
)

// LogOptions choose what [Handle.Logs] writes.
type LogOptions struct {
	Task   string // if set, only the logs of this task's attempts
	Follow bool   // keep writing new lines until the job ends
}

// Logs writes the logs of the driver and of every attempt. Each line begins with its log's name, and is escaped by [Printable].
func (h *Handle) Logs(ctx context.Context, w io.Writer, o LogOptions) error {
	if err := h.checkTask(ctx, o.Task); err != nil {
		return err
	}
	out, shown := bufio.NewWriter(w), map[string]int64{}
	for {
		last := !o.Follow || !h.job.Running()
		entries, err := h.job.FS.ReadDir(h.job.Path("logs"))
		if err != nil {
			return err
		}
		slices.SortFunc(entries, func(a, b os.DirEntry) int { return compareLogs(a.Name(), b.Name()) })
		for _, e := range entries {
			name := strings.TrimSuffix(e.Name(), ".log")
			info, err := e.Info()
			if err != nil || info.Size() == shown[name] || o.Task != "" && taskOfLog(name) != o.Task {
				continue
			}
			if shown[name], err = h.copyLog(out, h.job.Path("logs", e.Name()), name, shown[name], last); err != nil {
				return err
			}
		}
		if err := out.Flush(); err != nil || last {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(200 * time.Millisecond):
		}
	}
}

func (h *Handle) checkTask(ctx context.Context, id string) error {
	if id == "" || strings.HasSuffix(id, "sample") {
		return nil
	}
	// The manifest does not list every task of a long loop.
	if _, err := os.Stat(h.job.Path("logs", id+".1.log")); err == nil {
		return nil
	}
	m, err := h.Status(ctx)
	if err == nil && !slices.ContainsFunc(m.Tasks, func(t Task) bool { return t.ID == id }) {
		err = fmt.Errorf("job %s has no task %q: mrt status --json lists its tasks", m.ID, id)
	}
	return err
}

func taskOfLog(name string) string { return name[:max(strings.LastIndexByte(name, '.'), 0)] }

// compareLogs orders by task, then by the attempt's number.
func compareLogs(a, b string) int {
	a, b = strings.TrimSuffix(a, ".log"), strings.TrimSuffix(b, ".log")
	return cmp.Or(cmp.Compare(taskOfLog(a), taskOfLog(b)), len(a)-len(b), cmp.Compare(a, b))
}

// copyLog writes a log's lines from an offset, and returns where it stopped. An unfinished line waits for its end, unless last is set.
func (h *Handle) copyLog(out io.Writer, path, name string, from int64, last bool) (int64, error) {
	f, err := h.job.FS.Open(path)
	if err != nil {
		return from, err
	}
	defer f.Release()
	r := bufio.NewReaderSize(io.NewSectionReader(f, from, 1<<62), 64<<10)
	for {
		line, err := r.ReadSlice('\n')
		atEnd := errors.Is(err, io.EOF)
		switch {
		case atEnd && (!last || len(line) == 0):
			return from, nil
		case err != nil && !atEnd && !errors.Is(err, bufio.ErrBufferFull):
			return from, err
		}
		from += int64(len(line))
		if _, err := fmt.Fprintf(out, "%s: %s\n", name, escape.Printable(strings.TrimSuffix(string(line), "\n"))); err != nil {
			return from, err
		}
	}
}
