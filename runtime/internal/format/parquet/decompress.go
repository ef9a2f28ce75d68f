package parquet

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	pqformat "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/mrt/mrt/runtime/internal/snappy"
)

// A decompressor unpacks a page into a buffer of the size that the page's header gives, and never allocates for more.
type decompressor func(page, packed []byte) (n int, err error)

var decompressors = map[pqformat.CompressionCodec]decompressor{
	pqformat.Uncompressed: func(page, packed []byte) (int, error) { return copy(page, packed), nil },
	pqformat.Snappy:       snappy.Decode,
	pqformat.Gzip:         unpackGzip,
	pqformat.Brotli: func(page, packed []byte) (int, error) {
		return readWhole(page, brotli.NewReader(bytes.NewReader(packed)))
	},
	pqformat.Zstd:   unpackZstd,
	pqformat.Lz4Raw: func(page, packed []byte) (int, error) { return lz4.UncompressBlock(packed, page) },
}

func unpackGzip(page, packed []byte) (int, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return 0, err
	}
	return readWhole(page, r)
}

// readWhole reads on to the end of a stream, where its checksum is.
func readWhole(page []byte, r io.Reader) (int, error) {
	n, err := io.ReadFull(r, page)
	if err != nil {
		return n, err
	}
	more, err := io.ReadFull(r, make([]byte, 1))
	if errors.Is(err, io.EOF) {
		return n, nil
	}
	return n + more, err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

func unpackZstd(page, packed []byte) (int, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return 0, err
	}
	unpacked, err := decoder.DecodeAll(packed, page[:0])
	if len(unpacked) == len(page) && len(page) > 0 && &unpacked[0] != &page[0] {
		copy(page, unpacked)
	}
	return len(unpacked), err
}
