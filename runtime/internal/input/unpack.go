package input

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/opened"
)

// Only a malicious file should reach these limits. The limits on expansion apply to archives and to compression within
// compression. Each member counts as memberWeight bytes on top of its size, so that countless empty members reach them too.
const (
	mostLayers     = 8
	expansionRatio = 10_000
	expansionSlack = 1 << 30
	memberWeight   = 4 << 10
)

// An unpacker takes the files out of a split: through input.decoder, compression and archives, in any order.
type unpacker struct {
	ctx      context.Context
	options  desc.ReadOptions
	leaveOut func(name string) bool
	warn     func(name, kind string, offset int64, text string)
	// ExpectsBadRecords turns on the counting of lines for every split. Otherwise they are counted only in files
	// that are too large to read again.
	ExpectsBadRecords bool
	// ReadArchive says that an archive has been read.
	ReadArchive bool
	// DecoderLog, if set, records the files that input.decoder opens.
	DecoderLog *opened.Log
	// Replaced has the members of tar archives that are not to be read, by their archive and offset.
	Replaced map[desc.RecordPosition]bool
	// FoundReplaced lists members that have been read, and that a later one of the same name turned out to replace.
	FoundReplaced []desc.RecordPosition

	stores        *blob.Stores
	expected      []openSplit
	split         desc.Split
	disk          diskReader
	ends          endsBuffer
	decompressors [mostLayers]decompressors
	exclude       *exclusions
	expanded      int64
	failure       error // an error of the whole file, as opposed to one member
	members       int
}

// A streamVisitor receives the stream of a file, which may have failed, and reports whether to go on.
type streamVisitor = func(*stream) bool

// files yields the split's files.
func (u *unpacker) files(yield streamVisitor) {
	file, err := u.open()
	f, opaque := u.split.File, u.split.File.Opaque
	u.disk, u.expanded, u.failure, u.members = diskReader{ctx: u.ctx, listed: f, splitEnd: u.split.Start + u.split.Length, movedTo: u.split.Start, tally: u.newTally()}, 0, nil, 0
	s := &stream{name: f.Path, suffix: blob.WithoutQuery(f.Path), u: u, r: &u.disk, utf16: f.UTF16 && !opaque}
	if file != nil {
		defer func() { file.Release(); u.disk.file = nil }()
	}
	if u.leaveOut(f.Path) {
		return
	}
	if err := cmp.Or(refusalOf(f, u.options), err); err != nil {
		yield(s.failed(err))
		return
	}
	u.disk.file, u.disk.stopAtListed, s.random = file, f.Content != filetype.Plain || f.Binary, io.NewSectionReader(&u.disk, 0, f.Size)
	var goOn bool
	switch err := u.verify(); {
	case err != nil:
		yield(s.failed(err))
	case opaque || f.Size == 0:
		yield(s)
	case u.options.Decoder != nil:
		goOn = u.decode(s, yield)
	default:
		goOn = u.unpack(s, f.Content, yield)
	}
	// The Reader verifies a plain file after its last record, but not an archive after each member, so that is done here.
	if goOn && u.members > 0 {
		if err := u.verify(); err != nil {
			yield(s.failed(err))
		}
	}
}

func (u *unpacker) verify() error { return verifyListed(u.split.File, u.disk.file, &u.ends) }

// unpack yields the files in a stream of the given type.
func (u *unpacker) unpack(s *stream, kind filetype.Type, yield streamVisitor) bool {
	switch {
	case kind.Packed() && s.depth >= mostLayers:
		return yield(s.failed(textscan.Damage(-1, "is packed more than %d times over; unpack it", mostLayers)))
	case kind.Compressed():
		inner := u.decompress(s, kind)
		if filetype.OfName(s.suffix) != filetype.Plain {
			inner.suffix = strings.TrimSuffix(s.suffix, filepath.Ext(s.suffix))
		}
		return u.unpack(inner, inner.sniff(), yield)
	case kind == filetype.Tar:
		return u.readArchive(s, u.readTar, yield)
	case kind == filetype.Zip:
		return u.readArchive(s, u.readZip, yield)
	}
	if err := wrongType(kind, u.options); err != nil {
		return yield(s.failed(err))
	}
	// The bytes that a decompressor returned before it failed are read first, so that an error has the same place in
	// a small file as in a large one.
	if len(s.unread) > 0 && s.failure != nil {
		s = s.inner(s.packing, s)
		s.utf16 = s.from.utf16
	}
	return yield(s)
}

// expand counts unpacked bytes, and fails once the file has expanded beyond the limit.
func (u *unpacker) expand(bytes int64) error {
	u.expanded += bytes
	if u.expanded > expansionSlack+expansionRatio*u.split.File.Size && u.failure == nil {
		u.failure = inFile(u.split.File.Path, textscan.Damage(-1, "expands to more than 1 GiB and %d times its size; unpack it, if it is sound", expansionRatio))
	}
	return u.failure
}
