package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

type compressedFile struct {
	io.WriteCloser
	file *os.File
}

func (c compressedFile) Close() error { return errors.Join(c.WriteCloser.Close(), c.file.Close()) }

// createCompressed creates a file that is compressed as its suffix says, if at all.
func createCompressed(path string) (io.WriteCloser, error) {
	f, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	switch filepath.Ext(path) {
	case ".gz":
		return compressedFile{gzip.NewWriter(f), f}, nil
	case ".zst":
		w, err := zstd.NewWriter(f, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2*mib)) // the zstd command's window
		return compressedFile{w, f}, err
	case ".parquet":
		return compressedFile{newAccessWriter(f), f}, nil
	}
	return f, nil
}

func readDecompressed(f *os.File, read func(io.Reader) error) error {
	switch filepath.Ext(f.Name()) {
	case ".gz":
		r, err := gzip.NewReader(f)
		if err != nil {
			return err
		}
		return read(r)
	case ".zst":
		r, err := zstd.NewReader(f)
		if err != nil {
			return err
		}
		defer r.Close()
		return read(r)
	}
	return read(f)
}
