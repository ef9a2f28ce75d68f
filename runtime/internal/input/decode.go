package input

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/mrt/mrt/runtime/internal/codec"
)

const (
	compressedBuffer = 64 << 10
	maxZstdWindow    = 128 << 20 // the zstd command's own limit
)

// decoders keeps each decompressor from one file to the next, as they are costly to make.
type decoders struct {
	buffered *bufio.Reader
	gzip     *gzip.Reader
	zstd     *zstd.Decoder
	lz4      *lz4.Reader
}

// open returns the decompressed bytes of src. The codec is one that mrt reads.
func (d *decoders) open(format codec.Codec, src io.Reader) (decoded io.Reader, err error) {
	if d.buffered == nil {
		d.buffered = bufio.NewReaderSize(nil, compressedBuffer)
	}
	d.buffered.Reset(src)
	switch format {
	case codec.Gzip:
		if d.gzip == nil {
			d.gzip = new(gzip.Reader)
		}
		return d.gzip, d.gzip.Reset(d.buffered)
	case codec.Zstd:
		if d.zstd == nil {
			// With a concurrency of 1 it starts no goroutine, so it needs no closing.
			d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxZstdWindow))
			if err != nil {
				return nil, err
			}
		}
		return d.zstd, d.zstd.Reset(d.buffered)
	case codec.LZ4:
		if d.lz4 == nil {
			d.lz4 = lz4.NewReader(nil)
		}
		d.lz4.Reset(d.buffered)
		return d.lz4, nil
	default:
		return bzip2.NewReader(d.buffered), nil
	}
}

// decodingProblem puts a decoder's error in a user's words.
func decodingProblem(format codec.Codec, err error) string {
	const remedy = "replace it with a good copy, or leave it out with input.exclude"
	switch {
	case errors.Is(err, errHalfCharacter):
		return "the UTF-16 text is cut short in the middle of a character; " + remedy
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return fmt.Sprintf("the %s data is cut short; %s", format, remedy)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Sprintf("the zstd data is damaged or needs a window over %d MiB; compress it again without --long", maxZstdWindow>>20)
	}
	return fmt.Sprintf("the %s data is damaged (%v); %s", format, err, remedy)
}
