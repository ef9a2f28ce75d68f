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

// forever is the patience of one who wants the same bytes however fast they come.
const forever = time.Duration(math.MaxInt64)

// A pipe takes only as much of standard input as a look needs, since that may never end.
type pipe struct {
	file *desc.InputFile // of what has been taken; nil if no path asks for standard input
	// isCut says that more may follow, so that the file's last record may be a part of one.
	isCut bool

	reader io.Reader
	dir    string
	taken  []byte
	next   chan chunk // of a read that has been started
}

type chunk struct {
	bytes []byte
	err   error
}

func newPipe(r Request) *pipe {
	_, err := os.Lstat(spec.StandardStream)
	if !slices.Contains(r.Paths, spec.StandardStream) || err == nil {
		return new(pipe)
	}
	return &pipe{reader: cmp.Or[io.Reader](r.Stdin, os.Stdin), isCut: true}
}

// take waits for more bytes, until there are so many in all or the writer pauses for longer than its patience.
func (p *pipe) take(ctx context.Context, enough int, patience time.Duration) (err error) {
	if !p.isCut {
		return nil
	}
	for wait := forever; p.isCut && len(p.taken) < enough; wait = patience {
		if arrived, err := p.await(ctx, wait); err != nil {
			return err
		} else if !arrived {
			break
		}
	}
	var all io.Reader = bytes.NewReader(p.taken)
	if kind := filetype.Of("", p.taken); p.isCut && (kind == filetype.Parquet || kind == filetype.Zip) { // which are read from their ends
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

func (p *pipe) await(ctx context.Context, patience time.Duration) (arrived bool, err error) {
	if p.next == nil {
		p.next = make(chan chunk, 1)
		go func(next chan<- chunk) { // a read of standard input cannot be interrupted
			room := make([]byte, 64<<10)
			n, err := p.reader.Read(room)
			next <- chunk{room[:n], err}
		}(p.next)
	}
	select {
	case c := <-p.next:
		p.taken, p.next, p.isCut = append(p.taken, c.bytes...), nil, c.err == nil
		if c.err != nil && !errors.Is(c.err, io.EOF) {
			return false, fmt.Errorf("reading standard input: %w", c.err)
		}
		return true, nil
	case <-time.After(patience):
		return false, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (p *pipe) remove() {
	_ = os.RemoveAll(p.dir) // the answer stands without that
}
