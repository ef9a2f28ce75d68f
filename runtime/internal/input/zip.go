package input

import (
	"archive/zip"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/bzip2"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
)

// zipHeader is the smallest size of the header before a member's data.
const zipHeader = 30

func (u *unpacker) readZip(s *stream, visit func(archiveMember) bool) error {
	file, err := s.Random()
	if err != nil {
		return err
	}
	archive, pieces, err := openZip(file, u.options.DecodeMemory())
	nameOf := func(i int) string { return memberPath(strings.ReplaceAll(archive.File[i].Name, `\`, "/")) }
	latest := make(map[string]int, len(pieces)) // a member that was added again replaces the earlier one
	for i := range pieces {
		latest[nameOf(i)] = i
	}
	for i := range pieces {
		f := archive.File[i]
		if !u.owns(s, pieces[i].Start) || !f.Mode().IsRegular() || latest[nameOf(i)] != i {
			continue
		}
		var body io.ReadCloser
		m := archiveMember{name: nameOf(i), open: func() (_ io.Reader, err error) {
			body, err = openZipMember(f)
			return body, err
		}}
		if f.Method == zip.Store {
			if start, err := f.DataOffset(); err == nil {
				m.random = io.NewSectionReader(file, start, int64(f.CompressedSize64))
			}
		}
		goOn := visit(m)
		if body != nil {
			_ = body.Close() // closing after a read can lose nothing
		}
		if !goOn {
			break
		}
	}
	return err
}

func openZipMember(f *zip.File) (io.ReadCloser, error) {
	const encrypted, remedy = 1, "unpack it, or set input.decoder to a command that does"
	if f.Flags&encrypted != 0 {
		return nil, textscan.Damage(-1, "is encrypted; %s", remedy)
	}
	body, err := f.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, textscan.Damage(-1, "is compressed by zip's method %d, which mrt does not read; %s", f.Method, remedy)
	} else if err != nil {
		return nil, decodingFault("zip", -1, err)
	}
	return body, nil
}

// openZip reads the central directory. The pieces place the members end to end, and in a sound file they then fit within its size.
func openZip(file *io.SectionReader, memory int64) (*zip.Reader, []format.Piece, error) {
	const growth = 6 // how many times its stored size a directory entry takes in memory
	directory := &boundedReader{file, memory / growth}
	archive, err := zip.NewReader(directory, file.Size())
	switch {
	case directory.left < 0:
		return nil, nil, textscan.Misfit(-1, "its list of members takes more than the %s that a task has to decode with; raise runtime.memory, or lower runtime.workers", humanize.IBytes(uint64(memory)))
	case errors.Is(err, zip.ErrFormat):
		return nil, nil, textscan.Damage(-1, "the zip data is cut short or damaged: it has no sound list of members")
	case err != nil:
		return nil, nil, decodingFault("zip", -1, err)
	}
	directory.left = textscan.NoLimit
	const bzip2Method = 12
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	archive.RegisterDecompressor(bzip2Method, func(packed io.Reader) io.ReadCloser {
		var r bzip2.Reader
		r.Reset(packed, 1)
		return io.NopCloser(&r)
	})
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor(zstd.WithDecoderMaxWindow(desc.UsualWindow)))
	pieces, names := make([]format.Piece, len(archive.File)), make([]string, len(archive.File))
	var start int64
	for i, f := range archive.File {
		if start+zipHeader > file.Size() || f.CompressedSize64 > uint64(file.Size()-start-zipHeader) {
			return nil, nil, textscan.Damage(-1, "the zip data is damaged: its members are larger than the file, or overlap")
		}
		pieces[i], names[i] = format.Piece{Start: start, Weight: int64(min(f.UncompressedSize64, 1<<50)) + zipHeader}, f.Name
		start += zipHeader + int64(f.CompressedSize64)
	}
	if err := cmp.Or(checkNotOffice(names), checkFirstIsListed(file, archive)); err != nil {
		return nil, nil, err
	}
	return archive, pieces, nil
}

// checkFirstIsListed refuses concatenated zip files, of which only the last would be read.
func checkFirstIsListed(file *io.SectionReader, archive *zip.Reader) error {
	var header [zipHeader]byte
	if _, err := file.ReadAt(header[:], 0); err != nil || string(header[:4]) != "PK\x03\x04" {
		return nil //nolint:nilerr // no member starts there
	}
	data := int64(zipHeader) + int64(binary.LittleEndian.Uint16(header[26:])) + int64(binary.LittleEndian.Uint16(header[28:]))
	if slices.ContainsFunc(archive.File, func(f *zip.File) bool { at, _ := f.DataOffset(); return at == data }) && !hasPrefix(file, archive) {
		return nil
	}
	return textscan.Damage(-1, "the zip data has members that its list lacks, as when zip files are joined; name each by itself")
}

// hasPrefix reports whether the list of members lies further on than the end record says.
func hasPrefix(file *io.SectionReader, archive *zip.Reader) bool {
	const zip64Records = 76
	var end [22]byte
	at := file.Size() - int64(len(end)+len(archive.Comment))
	if _, err := file.ReadAt(end[:], at); err != nil || string(end[:4]) != "PK\x05\x06" {
		return false
	}
	size, offset := binary.LittleEndian.Uint32(end[12:]), binary.LittleEndian.Uint32(end[16:])
	return offset != math.MaxUint32 && at > int64(offset)+int64(size)+zip64Records
}

// A boundedReader fails once a given number of bytes have been read.
type boundedReader struct {
	io.ReaderAt
	left int64
}

func (r *boundedReader) ReadAt(p []byte, offset int64) (int, error) {
	r.left -= int64(len(p))
	if r.left < 0 {
		return 0, io.ErrShortBuffer
	}
	return r.ReaderAt.ReadAt(p, offset)
}
