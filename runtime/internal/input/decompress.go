package input

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/bits"

	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
	"github.com/pierrec/lz4/v4"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/bzip2"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/gunzip"
)

const compressedBuffer = 64 << 10

// decompressors keeps each decompressor from one file to the next, as they are costly to make.
type decompressors struct {
	buffered *bufio.Reader
	window   int64 // the largest window that zstd and xz data may ask for
	gzip     gunzip.Reader
	zstd     *zstd.Decoder
	xz       *xz.Reader
	lz4      *lz4.Reader
	bzip2    bzip2.Reader
}

func (u *unpacker) decompress(s *stream, kind filetype.Type) *stream {
	d := &u.decompressors[s.depth]
	if window := max(desc.UsualWindow, u.split.File.Window(), u.options.Memory); d.window != window {
		*d = decompressors{window: window, buffered: bufio.NewReaderSize(nil, compressedBuffer)}
	}
	d.buffered.Reset(s)
	if kind == filetype.SkippableFrame {
		kind = afterSkippable(d.buffered)
	}
	if threads := u.options.Threads; threads > 1 && s.depth == 0 && u.split.File.Size > 2*minGroupSize && (kind == filetype.Gzip || kind == filetype.Zstd) {
		return s.inner(kind.String(), newFrameReader(d, kind, threads))
	}
	decoded, err := d.open(kind, d.buffered, u.options.Threads)
	inner := s.inner(kind.String(), decoded)
	if err != nil {
		inner.failure = inner.explain(err)
	}
	return inner
}

// afterSkippable consumes the skippable frames that zstd and lz4 share, and reports which of the two formats follows.
func afterSkippable(r *bufio.Reader) filetype.Type {
	for {
		head, _ := r.Peek(8) // the decompressor will report any read error
		switch kind := filetype.Of("", head); {
		case kind == filetype.LZ4:
			return kind
		case kind != filetype.SkippableFrame || len(head) < 8:
			return filetype.Zstd
		}
		size := 8 + int(binary.LittleEndian.Uint32(head[4:]))
		if whole, _ := r.Peek(size); len(whole) < size {
			return filetype.Zstd
		}
		_, _ = r.Discard(size)
	}
}

func (d *decompressors) open(kind filetype.Type, src *bufio.Reader, threads int) (decoded io.Reader, err error) {
	switch kind {
	case filetype.Gzip:
		d.gzip.Reset(src)
		return &d.gzip, nil
	case filetype.Zstd:
		if d.zstd == nil {
			// With a concurrency of 1 it starts no goroutine, so it needs no closing.
			d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(uint64(d.window)))
			if err != nil {
				return nil, err
			}
		}
		return d.zstd, d.zstd.Reset(src)
	case filetype.XZ:
		if d.xz == nil {
			d.xz, _ = xz.NewReader(nil, uint32(min(d.window, math.MaxUint32))) // with no source it reads nothing, and so cannot fail
		}
		return d.xz, d.xz.Reset(src)
	case filetype.LZ4:
		if d.lz4 == nil {
			d.lz4 = lz4.NewReader(nil)
		}
		d.lz4.Reset(src)
		return d.lz4, nil
	default:
		d.bzip2.Reset(src, threads)
		return &d.bzip2, nil
	}
}

// windowLog returns the base-2 logarithm, rounded up, of the window that a file's first frame asks for, or 0 if that is unknown.
func windowLog(kind filetype.Type, head []byte) uint8 {
	var window uint64
	var frame zstd.Header
	if kind == filetype.Zstd && frame.Decode(head) == nil {
		window = frame.WindowSize
		if frame.SingleSegment {
			window = frame.FrameContentSize
		}
	} else if kind == filetype.XZ && len(head) > 14 {
		// The first block's header lists the filter LZMA2, with one byte for the size of its dictionary.
		if _, rest, _ := bytes.Cut(head[14:max(min(len(head), 12+4*int(head[12])), 14)], []byte{0x21, 1}); len(rest) > 0 && rest[0] < 40 {
			window = uint64(2|rest[0]&1) << (rest[0]/2 + 11)
		}
	}
	return uint8(min(bits.Len64(max(window, 1)-1), 41))
}

// decodingFault turns a decompressor's error into a message for the user.
func decodingFault(packing string, offset int64, err error) error {
	if fault, ok := errors.AsType[*textscan.Fault](err); ok {
		return fault
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF), errors.Is(err, xz.ErrBuf):
		return textscan.Damage(offset, "the %s data is cut short", packing)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded), errors.Is(err, xz.ErrMemlimit):
		return textscan.Misfit(offset, "the %s data asks for a longer window than a task has memory for; raise runtime.memory, or lower runtime.workers", packing)
	}
	return textscan.Damage(offset, "the %s data is damaged (%v)", packing, err)
}
