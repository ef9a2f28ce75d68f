package input

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// packingOf returns the compression or archive type of a file of the format "bytes", or [filetype.Plain]. Unlike text, such a file
// may start with a magic number by chance. So unless its name says that it is packed, the rest of the header must be valid too.
func packingOf(name string, head []byte) filetype.Type {
	head = head[:min(len(head), filetype.HeadSize)]
	kind := filetype.Of(name, head)
	if kind.Packed() && (filetype.OfName(name).Packed() || hasValidHeader(kind, head)) {
		return kind
	}
	return filetype.Plain
}

// hasValidHeader reports whether the bytes after a magic number are valid for its type. A head that is too short to tell usually passes.
func hasValidHeader(kind filetype.Type, head []byte) bool {
	var err error
	switch kind {
	case filetype.Gzip:
		const reservedFlags = 0xe0
		var r *gzip.Reader
		if len(head) > 3 && head[3]&reservedFlags != 0 {
			return false
		} else if r, err = gzip.NewReader(bytes.NewReader(head)); err == nil {
			r.Multistream(false)
			_, err = io.Copy(io.Discard, r)
		}
	case filetype.Zstd:
		const longestBlock = 128 << 10
		var h zstd.Header
		err = h.Decode(head)
		if err == nil {
			return h.FirstBlock.OK && h.FirstBlock.CompressedSize <= longestBlock
		}
	case filetype.LZ4:
		isValid, _ := lz4.ValidFrameHeader(head)
		return isValid
	case filetype.SkippableFrame:
		return skipsToFrame(head)
	case filetype.Tar:
		_, err = tar.NewReader(bytes.NewReader(head)).Next()
	case filetype.Zip:
		return startsZip(head)
	}
	return err == nil || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

// skipsToFrame reports whether a zstd or lz4 frame follows the skippable frame at the start, as in the files that pzstd writes.
func skipsToFrame(head []byte) bool {
	const headerSize = 8
	if len(head) < headerSize {
		return false
	}
	end := headerSize + int64(binary.LittleEndian.Uint32(head[4:]))
	return filetype.Of("", head[min(end, int64(len(head))):]).Compressed()
}

// startsZip checks the first member's header, whose version and method have few valid values.
func startsZip(head []byte) bool {
	const emptySize, headerSize, latestVersion, lastMethod = 22, 30, 63, 99
	head = bytes.TrimPrefix(head, []byte("PK\x07\x08"))
	if bytes.HasPrefix(head, []byte("PK\x05\x06")) {
		return len(head) >= emptySize && bytes.Count(head[4:20], []byte{0}) == 16
	}
	return len(head) >= headerSize && bytes.HasPrefix(head, []byte("PK\x03\x04")) && head[4] <= latestVersion && head[8] <= lastMethod && head[9] == 0
}

// withUnpackingAdvice suggests input.unpack = false for a damaged binary file that only its content, and not its
// name, showed to be packed.
func withUnpackingAdvice(err error, f *desc.InputFile) error {
	bad, isDamage := BadFile(err)
	if !isDamage || !f.Binary || !f.Content.Packed() || namedType(f.Path).Packed() {
		return err
	}
	bad.Problem += "; if flow.Decode is to get the file as it is stored, set input.unpack = false"
	return ErrorOf(bad)
}
