package input

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/format"
)

const tarBlock = 512

// unknown stands for where a header lies after a member whose stored size the library does not tell.
const unknown = -1

func (u *unpacker) readTar(s *stream, visit func(member) bool) error {
	if s.from == nil {
		u.disk.offset, s.offset = u.split.Start, u.split.Start
	}
	expected := s.offset
	err := walkTar(s, func() int64 { return s.offset }, func(start int64, h *tar.Header, body io.Reader) bool {
		if start > expected && expected != unknown {
			u.warn(s.name, "zeros", expected, "the archive goes on after blocks of zeros: either archives were joined, or members have been lost here")
		}
		if start != unknown && !u.owns(s, start) {
			return false
		}
		if expected = nextHeader(s.offset, h); h.Typeflag == tar.TypeLink {
			u.warn(s.name+"/"+h.Name, "link", -1, "is a hard link to another member, and is not read a second time")
		}
		m := member{name: h.Name, open: func() (io.Reader, error) { return tarMember{body, s}, nil }}
		if s.random != nil && !isSparse(h) {
			m.random = io.NewSectionReader(s.random, s.offset, h.Size)
		}
		return !h.FileInfo().Mode().IsRegular() || h.Typeflag == tar.TypeLink || h.Typeflag == tar.TypeXGlobalHeader || visit(m)
	})
	if err != nil {
		return decodingFault("tar", s.offset, err)
	}
	return nil
}

// A tarMember blames its archive if it is cut short.
type tarMember struct {
	body    io.Reader
	archive *stream
}

func (m tarMember) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	if unlessEOF(err) != nil {
		m.archive.failed(decodingFault("tar", m.archive.offset, err))
	}
	return n, err
}

// walkTar visits each entry with the offset of its first header. It goes on after an archive's end,
// so that the check sum of a compression is met, and archives that were joined are all read.
func walkTar(r io.Reader, offset func() int64, visit func(start int64, h *tar.Header, body io.Reader) bool) error {
	entries, start := tar.NewReader(r), offset()
	for {
		h, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF) && start != unknown && offset() < start+tarBlock:
			return io.ErrUnexpectedEOF // the blocks of zeros are missing
		case errors.Is(err, io.EOF):
			first, err := skipZeroBlocks(r)
			if first == nil {
				return err
			}
			entries, start = tar.NewReader(io.MultiReader(bytes.NewReader(first), r)), offset()-tarBlock
			continue
		case err != nil:
			return err
		}
		next := nextHeader(offset(), h)
		if !visit(start, h, entries) {
			return nil
		}
		start = next
	}
}

// nextHeader returns what follows an entry whose data starts at an offset.
func nextHeader(data int64, h *tar.Header) int64 {
	if h.Typeflag != tar.TypeReg || isSparse(h) {
		return unknown
	}
	return data + (h.Size+tarBlock-1)/tarBlock*tarBlock
}

func isSparse(h *tar.Header) bool {
	for key := range h.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return h.Typeflag == tar.TypeGNUSparse
}

// skipZeroBlocks returns the first block that is not all zeros, if there is one.
func skipZeroBlocks(r io.Reader) ([]byte, error) {
	for block := make([]byte, tarBlock); ; {
		n, err := io.ReadFull(r, block)
		if slices.ContainsFunc(block[:n], func(c byte) bool { return c != 0 }) {
			return block[:n], nil
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
}

func tarPieces(file *io.SectionReader) (pieces []format.Piece, err error) {
	offset := func() int64 {
		at, _ := file.Seek(0, io.SeekCurrent)
		return at
	}
	err = walkTar(file, offset, func(start int64, h *tar.Header, _ io.Reader) bool {
		if start != unknown {
			pieces = append(pieces, format.Piece{Start: start})
		}
		pieces[len(pieces)-1].Weight += h.Size + tarBlock
		return true
	})
	if err != nil {
		return nil, decodingFault("tar", offset(), err)
	}
	return pieces, nil
}
