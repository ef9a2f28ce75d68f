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

// packingOf returns what a file of the format "bytes" is packed in, or [filetype.Plain]. Unlike text, such a file may
// start with a magic number by chance. So unless its name says that it is packed, more of its head must fit too.
func packingOf(name string, head []byte) filetype.Type {
	head = head[:min(len(head), filetype.HeadSize)]
	kind := filetype.Of(name, head)
	if kind.Packed() && (filetype.OfName(name).Packed() || goesOnAs(kind, head)) {
		return kind
	}
	return filetype.Plain
}

// goesOnAs reports whether what follows a magic number is as its type prescribes. A head that ends too soon to tell may be.
func goesOnAs(kind filetype.Type, head []byte) bool {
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

// skipsToFrame reports whether a frame of zstd or lz4 follows the skippable one at the start, as in what pzstd writes.
func skipsToFrame(head []byte) bool {
	const headerSize = 8
	if len(head) < headerSize {
		return false
	}
	end := headerSize + int64(binary.LittleEndian.Uint32(head[4:]))
	return filetype.Of("", head[min(end, int64(len(head))):]).Compressed()
}

// startsZip looks at the first member's header, whose version and method have few values.
func startsZip(head []byte) bool {
	const emptySize, headerSize, latestVersion, lastMethod = 22, 30, 63, 99
	head = bytes.TrimPrefix(head, []byte("PK\x07\x08"))
	if bytes.HasPrefix(head, []byte("PK\x05\x06")) {
		return len(head) >= emptySize && bytes.Count(head[4:20], []byte{0}) == 16
	}
	return len(head) >= headerSize && bytes.HasPrefix(head, []byte("PK\x03\x04")) && head[4] <= latestVersion && head[8] <= lastMethod && head[9] == 0
}

// withUnpackingAdvice is for the damage of a file that was taken for packed though its name does not say so.
func withUnpackingAdvice(err error, f *desc.InputFile) error {
	bad, isDamage := BadFile(err)
	if !isDamage || !f.Binary || !f.Content.Packed() || namedType(f.Path).Packed() {
		return err
	}
	bad.Problem += "; if flow.Decode is to get the file as it is stored, set input.unpack = false"
	return ErrorOf(bad)
}
