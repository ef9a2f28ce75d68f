package input

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
)

const tarBlock = 512

// unknownOffset is the offset of a header that follows a member whose stored size archive/tar does not report.
const unknownOffset = -1

// typeContinued is GNU's entry for the rest of a file that began in an earlier volume.
const typeContinued = 'M'

// A tarEntry is a header, and its place in the stream.
type tarEntry struct {
	*tar.Header
	body        io.Reader
	start, data int64 // the offsets of its first header, which may be unknownOffset, and of its body
	archive     int   // the index of its archive, where several were concatenated
}

// isFile is false for the types that archive/tar treats as files but that hold something else, such as an
// incremental archive's listing of a folder.
func (e tarEntry) isFile() bool {
	return e.Typeflag == tar.TypeReg || e.Typeflag == tar.TypeGNUSparse || e.Typeflag == tar.TypeCont
}

// latestMembers has the offset of each name's latest body. It keeps only a hash of the name, since an archive may have millions.
type latestMembers map[desc.Key]int64

// add returns the offset of the body that an entry replaces, as after tar -r or -u.
func (m latestMembers) add(e tarEntry) (replaced int64, replaces bool) {
	keyOf := func(name string) desc.Key { return desc.NewHasher().Int(int64(e.archive)).Add(memberPath(name)).Key() }
	if e.Typeflag == tar.TypeLink && memberPath(e.Linkname) == memberPath(e.Name) { // a link to itself, as when tar is given a file twice
		return 0, false
	} else if e.Typeflag == tar.TypeLink { // the target's body lives on under the link's name, even if the target is replaced
		delete(m, keyOf(e.Linkname))
	}
	key := keyOf(e.Name)
	replaced, replaces = m[key]
	delete(m, key)
	if e.isFile() {
		m[key] = e.data
	}
	return replaced, replaces
}

func (u *unpacker) readTar(s *stream, visit func(archiveMember) bool) error {
	if s.from == nil {
		u.disk.offset, s.offset = u.split.Start, u.split.Start
	}
	latest := latestMembers{}
	err := walkTar(s, func() int64 { return s.offset }, u.options.IgnoreZeros, func(e tarEntry) bool {
		if e.start != unknownOffset && !u.owns(s, e.start) {
			return false
		}
		if offset, replaces := latest.add(e); replaces && !u.isReplaced(s, offset) && u.isWanted(s.name, s.name+memberPath(e.Name)) {
			u.FoundReplaced = append(u.FoundReplaced, desc.RecordPosition{File: s.name, Offset: offset})
		}
		m := archiveMember{name: e.Name, open: func() (io.Reader, error) { return tarMember{e.body, s}, nil }}
		switch {
		case e.Typeflag == tar.TypeLink && !u.isWanted(s.name, s.name+memberPath(e.Linkname)):
			m.open = failToOpen("is a hard link to the member %q, which is hidden or excluded, so neither would be read; unpack the archive", e.Linkname)
		case e.Typeflag == typeContinued:
			m.open = failToOpen("began in an earlier volume; unpack all the volumes with tar -M")
		case !e.isFile() || u.isReplaced(s, e.data):
			return true
		case s.random != nil && !isSparse(e.Header):
			m.random = io.NewSectionReader(s.random, e.data, e.Size)
		}
		return visit(m)
	})
	if err != nil {
		return decodingFault("tar", s.offset, err)
	}
	return nil
}

func failToOpen(format string, args ...any) func() (io.Reader, error) {
	return func() (io.Reader, error) { return nil, textscan.Damage(-1, format, args...) }
}

// isReplaced reports whether planning or an earlier pass has found that a later member replaces the one at an offset.
func (u *unpacker) isReplaced(s *stream, offset int64) bool {
	_, planned := slices.BinarySearch(u.split.File.Replaced, offset)
	return planned && s.from == nil || u.Replaced[desc.RecordPosition{File: s.name, Offset: offset}]
}

// A tarMember is a member's body. If it is cut short, the error is recorded as the archive's.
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

// An endWatcher notes whether its reader has run out, since archive/tar returns io.EOF both for that and for the
// zeros that end a complete archive.
type endWatcher struct {
	io.Reader
	ranOut bool
}

func (w *endWatcher) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.ranOut = n == 0 && errors.Is(err, io.EOF)
	return n, err
}

// Seek lets archive/tar skip a member without reading it. If Seek fails, archive/tar reads the member instead.
func (w *endWatcher) Seek(offset int64, whence int) (int64, error) {
	if seeker, can := w.Reader.(io.Seeker); can {
		return seeker.Seek(offset, whence)
	}
	return 0, errors.ErrUnsupported
}

// walkTar visits each entry. It reads on after the archive's end, so that a compression's checksum is verified and
// no later data is missed.
func walkTar(r io.Reader, offset func() int64, ignoreZeros bool, visit func(tarEntry) bool) error {
	source := &endWatcher{Reader: r}
	entries, e := tar.NewReader(source), tarEntry{start: offset()}
	for {
		h, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF) && source.ranOut:
			return io.ErrUnexpectedEOF
		case errors.Is(err, io.EOF):
			end := offset() - 2*tarBlock
			first, err := skipZeroBlocks(r)
			if first == nil {
				return err
			} else if !ignoreZeros {
				return textscan.Damage(end, "the tar data goes on after blocks of zeros, so either members have been lost here, or archives were joined; "+
					"if they were joined, set input.ignore_zeros = true")
			}
			source = &endWatcher{Reader: io.MultiReader(bytes.NewReader(first), r)}
			entries, e = tar.NewReader(source), tarEntry{start: offset() - tarBlock, archive: e.archive + 1}
			continue
		case err != nil:
			return err
		}
		e.Header, e.body, e.data = h, entries, offset()
		if !visit(e) {
			return nil
		}
		e.start = e.nextHeader()
	}
}

func (e tarEntry) nextHeader() int64 {
	if e.Typeflag != tar.TypeReg || isSparse(e.Header) {
		return unknownOffset
	}
	return e.data + (e.Size+tarBlock-1)/tarBlock*tarBlock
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

// tarPieces also lists the members that later ones replace, since those may lie in other splits.
func tarPieces(file *io.SectionReader, ignoreZeros bool) (pieces []format.Piece, replaced []int64, err error) {
	offset := func() int64 {
		at, _ := file.Seek(0, io.SeekCurrent)
		return at
	}
	latest := latestMembers{}
	err = walkTar(file, offset, ignoreZeros, func(e tarEntry) bool {
		if e.start != unknownOffset {
			pieces = append(pieces, format.Piece{Start: e.start})
		}
		pieces[len(pieces)-1].Weight += e.Size + tarBlock
		if offset, replaces := latest.add(e); replaces {
			replaced = append(replaced, offset)
		}
		return true
	})
	if err != nil {
		return nil, nil, decodingFault("tar", offset(), err)
	}
	slices.Sort(replaced)
	return pieces, replaced, nil
}
