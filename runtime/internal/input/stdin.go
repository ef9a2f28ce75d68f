package input

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
)

// stdinName is the file name that records from standard input are given.
const stdinName = "/dev/stdin"

// SpoolStdin copies standard input to a file, since tasks must be able to read parts of it, and to read them again.
func SpoolStdin(ctx context.Context, files disk.FS, stdin io.Reader, path string) (*desc.InputFile, error) {
	if err := files.MkdirAll(filepath.Dir(path)); err != nil {
		return nil, err
	}
	file, err := files.Create(path)
	if err != nil {
		return nil, err
	}
	sum, copied := sha256.New(), make(chan error, 1)
	go func() { // a read of standard input cannot be interrupted
		_, err := io.CopyBuffer(io.MultiWriter(file, sum), struct{ io.Reader }{stdin}, make([]byte, 256<<10))
		copied <- errors.Join(err, file.Close())
	}()
	select {
	case err = <-copied:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("copying standard input to runtime.work_dir: %w", err)
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	f := newFile(stdinName, info)
	f.Stdin = &desc.Spool{Path: path, Digest: desc.Key(sum.Sum(nil))}
	_ = sniff(ctx, &f, new(endsBuffer)) // a read error is stored in f
	return &f, nil
}
