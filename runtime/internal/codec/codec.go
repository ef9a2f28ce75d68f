// Package codec recognizes compression and archive formats by name and by content.
package codec

import (
	"path/filepath"
	"strings"
)

// A Codec is a compression or archive format that mrt can recognize.
type Codec uint8

// The codecs. Their numbers are stored, so a new one goes at the end.
const (
	Plain Codec = iota
	Gzip
	Bzip2
	Zstd
	LZ4
	SkippableFrame // may start either zstd or lz4
	legacyLZ4Codec
	xzCodec
	lzmaCodec
	lzipCodec
	zipCodec
	sevenZipCodec
	rarCodec
	tarCodec
	snappyCodec
	deflateCodec
	lzoCodec
	brotliCodec
	compressCodec
)

// Each magic number is long enough that text does not start with it by chance.
var codecs = [...]struct {
	name     string
	suffixes []string
	magics   []string
}{
	Gzip:           {"gzip", []string{".gz"}, []string{"\x1f\x8b\x08"}},
	Bzip2:          {"bzip2", []string{".bz2"}, nil},
	Zstd:           {"zstd", []string{".zst"}, []string{"\x28\xb5\x2f\xfd"}},
	LZ4:            {"lz4", []string{".lz4"}, []string{"\x04\x22\x4d\x18"}},
	SkippableFrame: {"zstd or lz4", nil, nil},
	legacyLZ4Codec: {"legacy lz4", nil, []string{"\x02\x21\x4c\x18"}},
	xzCodec:        {"xz", []string{".xz"}, []string{"\xfd7zXZ\x00"}},
	lzmaCodec:      {"lzma", []string{".lzma"}, []string{"\x5d\x00\x00\x80\x00\xff\xff\xff\xff\xff\xff\xff\xff"}},
	lzipCodec:      {"lzip", []string{".lz"}, []string{"LZIP\x01"}},
	zipCodec:       {"zip", []string{".zip"}, []string{"PK\x03\x04", "PK\x05\x06", "PK\x07\x08"}},
	sevenZipCodec:  {"7z", []string{".7z"}, []string{"7z\xbc\xaf\x27\x1c"}},
	rarCodec:       {"rar", []string{".rar"}, []string{"Rar!\x1a\x07"}},
	tarCodec:       {"tar", []string{".tar", ".tgz", ".tbz2", ".txz", ".tzst"}, nil},
	snappyCodec:    {"snappy", []string{".snappy", ".sz"}, []string{"\xff\x06\x00\x00sNaPpY", "\x82SNAPPY\x00"}},
	deflateCodec:   {"deflate", []string{".deflate"}, nil},
	lzoCodec:       {"lzo", []string{".lzo", ".lzo_deflate"}, []string{"\x89LZO\x00\r\n\x1a\n"}},
	brotliCodec:    {"brotli", []string{".br"}, nil},
	compressCodec:  {"compress (.Z)", nil, []string{"\x1f\x9d\x90"}},
}

func (c Codec) String() string { return codecs[c].name }

// Readable reports whether mrt can decode it.
func (c Codec) Readable() bool { return c <= SkippableFrame }

// Compresses reports whether it is a codec of mrt's or Hadoop's. Other formats, such as .xz,
// are planned as Hadoop plans them, and then refused.
func (c Codec) Compresses() bool {
	return c != Plain && c.Readable() || c == snappyCodec || c == deflateCodec
}

// Suffix returns the usual end of its files' names.
func (c Codec) Suffix() string { return codecs[c].suffixes[0] }

// OfName returns the codec that a path's suffix names.
func OfName(path string) Codec {
	suffix := filepath.Ext(path)
	if suffix == ".Z" { // in this case only: split(1) gives plain files the suffix .z
		return compressCodec
	}
	for c := range codecs {
		for _, known := range codecs[c].suffixes {
			if !strings.EqualFold(suffix, known) {
				continue
			}
			if strings.EqualFold(filepath.Ext(strings.TrimSuffix(path, suffix)), ".tar") {
				return tarCodec
			}
			return Codec(c)
		}
	}
	return Plain
}

// OfContent returns the codec whose magic number a file starts with.
func OfContent(head []byte) Codec {
	has := func(at int, magic string) bool {
		return len(head) >= at+len(magic) && string(head[at:at+len(magic)]) == magic
	}
	switch {
	case has(0, "BZh") && (has(4, "1AY&SY") || has(4, "\x17\x72\x45\x38\x50\x90")):
		return Bzip2
	case has(1, "\x2a\x4d\x18") && head[0]&0xf0 == 0x50:
		return SkippableFrame
	case has(257, "ustar\x0000") || has(257, "ustar  \x00"):
		return tarCodec
	}
	for c := range codecs {
		for _, magic := range codecs[c].magics {
			if has(0, magic) {
				return Codec(c)
			}
		}
	}
	return Plain
}
