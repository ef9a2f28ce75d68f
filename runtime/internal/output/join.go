package output

import (
	"context"
	"errors"
	"hash/crc32"
	"io"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/output/parquet"
)

// A JoinedFile is one file that is made of the pieces which tasks wrote. Compressed streams may follow one another, so none is decoded.
type JoinedFile struct {
	Style  desc.OutputStyle
	Rows   RowFormat
	Pieces []Written
}

// Save writes the file at a path.
func (j JoinedFile) Save(ctx context.Context, files disk.FS, path string) (Written, error) {
	created, err := files.Create(path)
	if err != nil {
		return Written{}, err
	}
	defer created.Release()
	file := &checkedFile{File: created}
	written, err := j.WriteTo(ctx, files, file)
	_, closeErr := file.finish(0)
	written.Path = path
	return written, errors.Join(err, closeErr)
}

// WriteTo writes the file's bytes.
func (j JoinedFile) WriteTo(ctx context.Context, files disk.FS, to io.Writer) (Written, error) {
	out := &summingWriter{ctx: ctx, to: to}
	joiner, buffer := parquet.Joiner{Out: out}, make([]byte, copyChunk)
	add := joiner.Add
	if j.Rows.Schema == nil {
		add = func(piece *io.SectionReader) (err error) {
			if hasIndex(j.Style, j.Rows) {
				if piece, _, err = splitIndex(piece); err != nil {
					return err
				}
			}
			_, err = io.CopyBuffer(out, piece, buffer)
			return err
		}
	}
	if err := j.writeHead(out); err != nil {
		return Written{}, err
	}
	for _, piece := range j.Pieces {
		file, err := blob.OpenStream(ctx, files, piece.Path, piece.Size)
		if err != nil {
			return Written{}, err
		}
		err = add(io.NewSectionReader(file, 0, piece.Size))
		file.Release()
		if err != nil {
			return Written{}, err
		}
		out.Records += piece.Records
	}
	var err error
	if j.Rows.Schema != nil && len(j.Pieces) > 0 {
		err = joiner.Close()
	}
	return out.Written, err
}

// writeHead writes the header, if there is one. It also makes a file of no pieces valid in its format.
func (j JoinedFile) writeHead(out io.Writer) error {
	switch {
	case len(j.Pieces) > 0 && j.Rows.Head == "":
		return nil
	case j.Rows.Schema != nil:
		empty := parquet.NewWriter(j.Rows.Schema, pageCodec(j.Style))
		empty.Reset(out)
		return empty.Close()
	}
	encoder, err := newEncoder(j.Style)
	if err != nil {
		return err
	}
	encoder.Reset(out)
	_, err = encoder.Write([]byte(j.Rows.Head))
	return errors.Join(err, encoder.Close())
}

type summingWriter struct {
	Written
	ctx context.Context
	to  io.Writer
}

func (w *summingWriter) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := w.to.Write(p)
	w.Size, w.CRC = w.Size+int64(n), crc32.Update(w.CRC, Castagnoli, p[:n])
	return n, err
}
