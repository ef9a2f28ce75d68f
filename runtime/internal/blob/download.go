package blob

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/mrt/mrt/runtime/internal/blob/web"
)

// keptHead is how many of a download's first bytes stay in memory, so that they can be read again after its type has been sniffed.
const keptHead = 64 << 10

// A download is a File that its server gives only from the start. Sequential reads come straight from the connection. Any other
// read starts a temporary copy, as does the first read of a file whose length is unknown.
type download struct {
	Ref
	stream *web.Stream
	taken  int64    // how many bytes have been read from the stream
	head   []byte   // the first of those bytes
	kept   *os.File // all of those bytes, once the copy has started
	err    error    // once set, all reads fail with it
}

func (d *download) ReadAt(p []byte, offset int64) (n int, err error) {
	wanted := p
	if !d.Unsized {
		wanted = p[:max(min(int64(len(p)), d.Ref.Size-offset), 0)]
	}
	if d.err == nil && len(wanted) > 0 {
		n, d.err = d.read(wanted, offset)
	}
	if d.err == nil && n < len(p) {
		return n, io.EOF
	}
	return n, d.err
}

// read returns no error at the end of the file.
func (d *download) read(p []byte, offset int64) (n int, err error) {
	if offset < int64(len(d.head)) {
		n = copy(p, d.head[offset:])
	}
	rest, offset := p[n:], offset+int64(n)
	var more int
	switch {
	case len(rest) == 0:
	case offset == d.taken && d.kept == nil && !d.Unsized:
		more, err = io.ReadFull(d.stream, rest)
		d.head, d.taken = append(d.head, rest[:min(more, keptHead-len(d.head))]...), d.taken+int64(more)
	default:
		if err = d.keepUpTo(offset + int64(len(rest))); err == nil {
			more, err = d.kept.ReadAt(rest, offset)
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return n + more, err
}

func (d *download) keepUpTo(end int64) (err error) {
	if d.kept == nil {
		if d.kept, err = temporaryFile(); err != nil {
			return errNoRoom(err)
		}
		if d.taken > int64(len(d.head)) {
			err = d.stream.Repeat(d.kept)
		} else {
			_, err = d.kept.Write(d.head)
		}
	}
	if err == nil && end > d.taken {
		var n int64
		n, err = io.Copy(io.NewOffsetWriter(d.kept, d.taken), io.LimitReader(d.stream, end-d.taken))
		d.taken += n
	}
	if errors.As(err, new(*os.PathError)) {
		return errNoRoom(err)
	}
	return err
}

func errNoRoom(err error) error {
	return fmt.Errorf("its server gives it only from the top, and a copy cannot be kept (%s); set TMPDIR to a folder with room for it", err.Error())
}

func (d *download) Size() int64 {
	if !d.Unsized {
		return d.Ref.Size
	}
	if d.err == nil {
		d.err = d.keepUpTo(math.MaxInt64)
	}
	if d.err != nil {
		return 0
	}
	return d.taken
}

// A download leaves reading ahead to its connection.
func (*download) Expect(...Span)    {}
func (*download) ExpectStream(Span) {}

func (d *download) OnDisk() (*os.File, error) { return copyToDisk(d) }

func (d *download) Release() {
	d.stream.Stop()
	if d.kept != nil {
		_ = d.kept.Close() // it has no name, so nothing is lost
	}
	d.kept, d.err = nil, os.ErrClosed
}
