package input

import (
	"io"
	"path"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/textscan"
)

// EmptyArchive is the kind of the warning about an archive that gives no file.
const EmptyArchive = "archive"

// An archiveReader passes each member of an archive to visit, until visit returns false.
// A member that cannot be read is passed too, and its open function returns the error.
type archiveReader func(s *stream, visit func(archiveMember) bool) error

// A archiveMember is a file in an archive.
type archiveMember struct {
	name   string
	open   func() (io.Reader, error)
	random *io.SectionReader // set if the member is stored uncompressed, and so can be read at any offset
}

// readArchive yields the files in an archive's members. A member is named as if the archive were a folder that holds it.
func (u *unpacker) readArchive(s *stream, read archiveReader, yield streamVisitor) bool {
	if u.exclude == nil {
		exclude, _ := newExclusions(u.options.Dir, u.options.Exclude) // the listing has validated the patterns
		u.exclude = &exclude
	}
	u.ReadArchive = true
	goOn, taken := true, false
	err := read(s, func(m archiveMember) bool {
		u.members++
		if u.expand(memberWeight) != nil {
			return false
		}
		if table, dir, found := tableOfMember(memberPath(m.name)); found && !u.options.RawFiles && u.isWanted(s.name, s.name+dir) {
			s.failed(textscan.Misfit(-1, "holds %s", table.problem()))
			return false
		}
		name := s.name + memberPath(m.name)
		if !u.isWanted(s.name, name) {
			return true
		}
		taken = true
		if u.leaveOut(name) {
			return true
		}
		r, err := m.open()
		inner := s.inner("archived", r)
		inner.name, inner.suffix, inner.random = name, name, m.random
		if err != nil {
			goOn = yield(inner.failed(err))
		} else {
			goOn = u.unpack(inner, inner.sniff(), yield)
		}
		return goOn && s.cause() == nil
	})
	switch {
	case !goOn:
		return false
	case err != nil || s.cause() != nil:
		return yield(s.failed(err))
	case !taken && (s.from != nil || u.split.Length == u.split.File.Size):
		u.warn(s.name, EmptyArchive, -1, "the archive has no file that is not hidden or excluded")
	}
	return true
}

// memberPath returns the part of a member's full name that follows the archive's name.
func memberPath(name string) string { return path.Clean("/" + name) }

// isWanted applies the rules for hidden and excluded names to a member, and to its folders.
func (u *unpacker) isWanted(archive, name string) bool {
	for ; len(name) > len(archive); name = path.Dir(name) {
		if isHidden(path.Base(name)) || u.exclude.covers(name) {
			return false
		}
	}
	return true
}

// owns reports whether the split reads a member that starts at an offset of a stream.
func (u *unpacker) owns(s *stream, offset int64) bool {
	return s.from != nil || offset >= u.split.Start && offset < u.split.Start+u.split.Length
}

// checkNotOffice refuses a zip file that is a spreadsheet or another document.
func checkNotOffice(names []string) error {
	if slices.Contains(names, "[Content_Types].xml") || slices.Contains(names, "mimetype") && slices.ContainsFunc(names, func(n string) bool { return strings.HasPrefix(n, "META-INF/") }) {
		return textscan.Damage(-1, "is an Office document, which mrt does not read; save it as CSV, or set input.decoder to a command that prints it as text")
	}
	return nil
}
