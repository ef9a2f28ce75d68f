// Package filetype tells compressed files, archives and other binary files from text.
package filetype

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Type is a kind of file that mrt can recognize.
type Type uint8

// The types. Their numbers are stored, so a new one goes at the end.
const (
	Plain Type = iota
	Gzip
	Bzip2
	Zstd
	LZ4
	SkippableFrame // may start either zstd or lz4
	legacyLZ4
	XZ
	lzma
	lzip
	Zip
	sevenZip
	rar
	Tar
	snappy
	deflate
	lzo
	brotli
	compress
	hadoopLZ4
	Parquet
	avro
	orc
	sequenceFile
	arrow
	sqlite
	UTF32
	oldOffice
	pdf
	image
	Unknown // mrt does not know the type, since a command of the user's decodes the file
)

// HeadSize is how much of a file's start tells its type.
const HeadSize = 512

// Each magic number is long enough that text does not start with it by chance.
var types = [...]struct {
	name     string
	suffixes []string
	magics   []string
}{
	Plain:          {"text", nil, nil},
	Gzip:           {"gzip", []string{".gz", ".tgz"}, []string{"\x1f\x8b\x08"}},
	Bzip2:          {"bzip2", []string{".bz2", ".tbz2"}, nil},
	Zstd:           {"zstd", []string{".zst", ".tzst"}, []string{"\x28\xb5\x2f\xfd"}},
	LZ4:            {"lz4", nil, []string{"\x04\x22\x4d\x18"}},
	SkippableFrame: {"zstd or lz4", nil, nil},
	legacyLZ4:      {"legacy lz4", nil, []string{"\x02\x21\x4c\x18"}},
	XZ:             {"xz", []string{".xz", ".txz"}, []string{"\xfd7zXZ\x00"}},
	lzma:           {"lzma", []string{".lzma"}, []string{"\x5d\x00\x00\x80\x00\xff\xff\xff\xff\xff\xff\xff\xff"}},
	lzip:           {"lzip", []string{".lz"}, []string{"LZIP\x01"}},
	Zip:            {"zip", []string{".zip"}, []string{"PK\x03\x04", "PK\x05\x06", "PK\x07\x08"}},
	sevenZip:       {"7z", []string{".7z"}, []string{"7z\xbc\xaf\x27\x1c"}},
	rar:            {"rar", []string{".rar"}, []string{"Rar!\x1a\x07"}},
	Tar:            {"tar", []string{".tar"}, nil},
	snappy:         {"snappy", []string{".snappy", ".sz"}, []string{"\xff\x06\x00\x00sNaPpY", "\x82SNAPPY\x00"}},
	deflate:        {"deflate", []string{".deflate"}, nil},
	lzo:            {"lzo", []string{".lzo", ".lzo_deflate"}, []string{"\x89LZO\x00\r\n\x1a\n"}},
	brotli:         {"brotli", []string{".br"}, nil},
	compress:       {"compress (.Z)", nil, []string{"\x1f\x9d\x90"}},
	hadoopLZ4:      {"Hadoop's lz4", []string{".lz4"}, nil},
	Parquet:        {"Parquet", []string{".parquet"}, []string{"PAR1\x15"}},
	avro:           {"Avro", []string{".avro"}, []string{"Obj\x01"}},
	orc:            {"ORC", []string{".orc"}, nil},
	sequenceFile:   {"SequenceFile", nil, []string{"SEQ\x04", "SEQ\x05", "SEQ\x06"}},
	arrow:          {"Arrow", nil, []string{"ARROW1\x00\x00"}},
	sqlite:         {"SQLite", nil, []string{"SQLite format 3\x00"}},
	UTF32:          {"UTF-32", nil, []string{"\xff\xfe\x00\x00", "\x00\x00\xfe\xff"}},
	oldOffice:      {"Microsoft Office", nil, []string{"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"}},
	pdf:            {"PDF", nil, []string{"%PDF-1.", "%PDF-2."}},
	image:          {"image", nil, []string{"\x89PNG\r\n\x1a\n", "\xff\xd8\xff\xe0\x00", "\xff\xd8\xff\xe1", "\xff\xd8\xff\xdb\x00"}},
	Unknown:        {"encoded", nil, nil},
}

func (t Type) String() string { return types[t].name }

// Compressed reports whether it is a compression that mrt undoes.
func (t Type) Compressed() bool { return t >= Gzip && t <= SkippableFrame || t == XZ }

// Packed reports whether it is a compression or an archive that mrt reads.
func (t Type) Packed() bool { return t.Compressed() || t == Zip || t == Tar }

// Of returns the type of a file that starts with head. The name is consulted only if head has no magic number and is not text.
func Of(name string, head []byte) Type {
	if t := ofMagic(head); t != Plain || isText(head) {
		return t
	}
	if bytes.HasPrefix(head, []byte("ORC")) && slices.ContainsFunc(head, isControl) {
		return orc
	}
	return OfName(name)
}

// OfName returns the type that a path's suffix names.
func OfName(path string) Type {
	suffix := filepath.Ext(path)
	if suffix == ".Z" { // only in upper case, since split(1) gives plain files the suffix .z
		return compress
	}
	for t := range types {
		if slices.Contains(types[t].suffixes, strings.ToLower(suffix)) {
			return Type(t)
		}
	}
	return Plain
}

func ofMagic(head []byte) Type {
	has := func(at int, magic string) bool {
		return len(head) >= at+len(magic) && string(head[at:at+len(magic)]) == magic
	}
	switch {
	case has(0, "BZh") && (has(4, "1AY&SY") || has(4, "\x17\x72\x45\x38\x50\x90")):
		return Bzip2
	case has(1, "\x2a\x4d\x18") && head[0]&0xf0 == 0x50:
		return SkippableFrame
	case has(257, "ustar\x0000") || has(257, "ustar  \x00"):
		return Tar
	}
	for t := range types {
		for _, magic := range types[t].magics {
			if has(0, magic) {
				return Type(t)
			}
		}
	}
	return Plain
}

// HasUTF16Mark reports whether head starts with the byte-order mark of UTF-16.
func HasUTF16Mark(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

// isText reports whether head looks like text. A few bytes with no line end do not, since they may be a truncated magic number.
func isText(head []byte) bool {
	const longestMagic = 10
	if len(head) == 0 || HasUTF16Mark(head) {
		return true
	}
	if len(head) <= longestMagic {
		return utf8.Valid(head) && !slices.ContainsFunc(head, isControl) && bytes.ContainsAny(head, "\r\n")
	}
	return !slices.ContainsFunc(head[:min(len(head), HeadSize)], isControl)
}

func isControl(c byte) bool { return c < ' ' && !strings.Contains("\t\n\f\r\x1b", string(rune(c))) }
