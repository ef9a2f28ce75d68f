package output

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/output/parquet"
)

// A record may hold line ends, so a piece of lines that may be cut ends in an uncompressed index. The index has the length of each
// record as a uvarint, and then the total size of those uvarints as a little-endian uint32.
const indexEnd = 4

func hasIndex(s desc.OutputStyle, rows RowFormat) bool { return s.PieceRows > 0 && rows.Schema == nil }

func writeIndex(out io.Writer, lengths []byte) error {
	_, err := out.Write(lengths)
	return errors.Join(err, binary.Write(out, binary.LittleEndian, uint32(len(lengths))))
}

// splitIndex returns a piece's lines, as they are stored, and their lengths.
func splitIndex(piece *io.SectionReader) (lines, lengths *io.SectionReader, _ error) {
	var size uint32
	end := piece.Size() - indexEnd
	if err := binary.Read(io.NewSectionReader(piece, end, indexEnd), binary.LittleEndian, &size); err != nil {
		return nil, nil, err
	}
	start := end - int64(size)
	if start < 0 {
		return nil, nil, errors.New("a piece of a part does not end in the lengths of its records")
	}
	return io.NewSectionReader(piece, 0, start), io.NewSectionReader(piece, start, int64(size)), nil
}

// A Cut divides a piece in which a part of output.part_rows ends. No other piece is decoded.
type Cut struct {
	Style desc.OutputStyle
	Rows  RowFormat
	Piece Written
	// Slices are the smaller pieces to be made. The caller sets the path and the number of records of each.
	Slices []Written
}

// A cutter writes a piece's next rows as a piece of their own.
type cutter interface {
	WriteNext(out io.Writer, rows int64) error
}

// Save writes the slices, and sets their sizes.
func (c *Cut) Save(ctx context.Context, files disk.FS) error {
	file, err := blob.OpenStream(ctx, files, c.Piece.Path, c.Piece.Size)
	if err != nil {
		return err
	}
	defer file.Release()
	var from cutter
	piece := io.NewSectionReader(file, 0, c.Piece.Size)
	if c.Rows.Schema != nil {
		from, err = parquet.NewCutter(piece, pageCodec(c.Style))
	} else {
		from, err = newLineCutter(piece, c.Style)
	}
	for i := 0; i < len(c.Slices) && err == nil; i++ {
		err = saveSlice(ctx, files, from, &c.Slices[i])
	}
	if err != nil {
		return fmt.Errorf("cutting %s: %w", c.Piece.Path, err)
	}
	return nil
}

func saveSlice(ctx context.Context, files disk.FS, from cutter, slice *Written) error {
	file, err := files.Create(slice.Path)
	if err != nil {
		return err
	}
	defer file.Release()
	out := &summingWriter{ctx: ctx, to: file}
	err = from.WriteNext(out, slice.Records)
	slice.Size, slice.CRC = out.Size, out.CRC
	return errors.Join(err, file.Close())
}

type lineCutter struct {
	lines   io.Reader
	lengths []byte // the lengths of the remaining records
	encoder encoder
	buffer  []byte
}

func newLineCutter(piece *io.SectionReader, s desc.OutputStyle) (*lineCutter, error) {
	lines, lengths, err := splitIndex(piece)
	if err != nil {
		return nil, err
	}
	c := &lineCutter{buffer: make([]byte, copyChunk)}
	if c.lengths, err = io.ReadAll(lengths); err != nil {
		return nil, err
	}
	if c.lines, err = newDecoder(s, lines); err != nil {
		return nil, err
	}
	c.encoder, err = newEncoder(s)
	return c, err
}

func (c *lineCutter) WriteNext(out io.Writer, rows int64) error {
	var bytes int64
	end := 0
	for range rows {
		length, size := binary.Uvarint(c.lengths[end:])
		if size <= 0 {
			return io.ErrUnexpectedEOF
		}
		bytes, end = bytes+int64(length), end+size
	}
	c.encoder.Reset(out)
	// The wrapper hides an encoder's ReadFrom, so that the slice is written as any other piece is.
	copied, err := io.CopyBuffer(struct{ io.Writer }{c.encoder}, io.LimitReader(c.lines, bytes), c.buffer)
	if err == nil && copied < bytes {
		err = io.ErrUnexpectedEOF
	}
	err = errors.Join(err, c.encoder.Close(), writeIndex(out, c.lengths[:end]))
	c.lengths = c.lengths[end:]
	return err
}
