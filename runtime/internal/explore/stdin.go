package explore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/spec"
)

// forever is a timeout that never ends, so that the bytes taken do not depend on how fast they arrive.
const forever = time.Duration(math.MaxInt64)

// A stdinReader takes only as much of standard input as a sample needs, since the input may never end.
type stdinReader struct {
	file *desc.InputFile // holds what has been taken; nil if no path asks for standard input
	// isCut says that more may follow, so the file's last record may be incomplete.
	isCut bool

	reader io.Reader
	dir    string
	taken  []byte
	next   chan readResult // delivers the result of a read that is under way
}

type readResult struct {
	bytes []byte
	err   error
}

func newStdinReader(r Request) *stdinReader {
	_, err := os.Lstat(spec.StandardStream)
	if !slices.Contains(r.Paths, spec.StandardStream) || err == nil {
		return new(stdinReader)
	}
	return &stdinReader{reader: cmp.Or[io.Reader](r.Stdin, os.Stdin), isCut: true}
}

// take reads until it has enough bytes in all, or the writer pauses for longer than the timeout. It then saves the bytes as p.file.
func (p *stdinReader) take(ctx context.Context, enough int, timeout time.Duration) (err error) {
	if !p.isCut {
		return nil
	}
	for wait := forever; p.isCut && len(p.taken) < enough; wait = timeout {
		if arrived, err := p.await(ctx, wait); err != nil {
			return err
		} else if !arrived {
			break
		}
	}
	var all io.Reader = bytes.NewReader(p.taken)
	if kind := filetype.Of("", p.taken); p.isCut && (kind == filetype.Parquet || kind == filetype.Zip) { // these types are read from their ends
		if _, err := p.await(ctx, forever); err != nil {
			return err
		}
		all, p.isCut = io.MultiReader(bytes.NewReader(p.taken), p.reader), false
	}
	if p.dir == "" {
		if p.dir, err = os.MkdirTemp("", "mrt-stdin-"); err != nil {
			return err
		}
	}
	p.file, err = input.SpoolStdin(ctx, disk.FS{}, all, filepath.Join(p.dir, fmt.Sprint(len(p.taken), p.isCut)))
	return err
}

func (p *stdinReader) await(ctx context.Context, timeout time.Duration) (arrived bool, err error) {
	if p.next == nil {
		p.next = make(chan readResult, 1)
		go func(next chan<- readResult) { // a read of standard input cannot be interrupted
			room := make([]byte, 64<<10)
			n, err := p.reader.Read(room)
			next <- readResult{room[:n], err}
		}(p.next)
	}
	select {
	case c := <-p.next:
		p.taken, p.next, p.isCut = append(p.taken, c.bytes...), nil, c.err == nil
		if c.err != nil && !errors.Is(c.err, io.EOF) {
			return false, fmt.Errorf("reading standard input: %w", c.err)
		}
		return true, nil
	case <-time.After(timeout):
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (p *stdinReader) remove() {
	_ = os.RemoveAll(p.dir) // a failure does not affect the result
}
