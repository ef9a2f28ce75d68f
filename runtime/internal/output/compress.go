package output

import (
	"bufio"
	"cmp"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	pqgzip "github.com/parquet-go/parquet-go/compress/gzip"
	pqlz4 "github.com/parquet-go/parquet-go/compress/lz4"
	"github.com/parquet-go/parquet-go/compress/snappy"
	"github.com/parquet-go/parquet-go/compress/uncompressed"
	pqformat "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/output/parquet"
	"github.com/mrt/mrt/runtime/spec"
)

// An encoder compresses parts, and is reset between them.
type encoder interface {
	io.WriteCloser
	Reset(io.Writer)
}

// Suffix returns what the names of the parts in a format end in.
func Suffix(out spec.Output, format spec.OutputFormat) string {
	suffix := map[spec.OutputFormat]string{spec.CSVRows: ".csv", spec.JSONRows: ".jsonl", spec.ParquetRows: ".parquet"}[format]
	if out.Suffix != nil && format == out.Format {
		suffix = *out.Suffix
	}
	if format == spec.ParquetRows {
		return suffix
	}
	packed := map[spec.Compression]string{spec.Gzip: ".gz", spec.Zstd: ".zst", spec.LZ4: ".lz4"}[out.Compression]
	return strings.TrimSuffix(suffix, packed) + packed
}

func newEncoder(s desc.OutputStyle) (encoder, error) {
	switch s.Compression {
	case spec.Gzip:
		return gzip.NewWriterLevel(nil, cmp.Or(s.Level, gzip.DefaultCompression))
	case spec.Zstd:
		return newZstd(s.Level)
	case spec.LZ4:
		w := lz4.NewWriter(nil)
		return w, w.Apply(lz4.BlockSizeOption(lz4.Block256Kb), lz4.CompressionLevelOption(lz4Level(s.Level)))
	}
	return &plain{}, nil
}

// newDecoder returns a reader that decompresses what an encoder wrote. With one thread, none of these readers needs closing.
func newDecoder(s desc.OutputStyle, packed io.Reader) (io.Reader, error) {
	packed = bufio.NewReaderSize(packed, copyChunk)
	switch s.Compression {
	case spec.Gzip:
		return gzip.NewReader(packed)
	case spec.Zstd:
		return zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
	case spec.LZ4:
		return lz4.NewReader(packed), nil
	}
	return packed, nil
}

func newZstd(level int, more ...zstd.EOption) (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, append(more, zstd.WithEncoderLevel(zstdLevel(level)), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))...)
}

func zstdLevel(level int) zstd.EncoderLevel { return zstd.EncoderLevelFromZstd(cmp.Or(level, 3)) }

func lz4Level(level int) lz4.CompressionLevel {
	if level <= 1 {
		return lz4.Fast
	}
	return lz4.Level1 << (level - 1)
}

// encoderMemory returns roughly how much memory an encoder takes.
func encoderMemory(c spec.Compression, level int) int64 {
	switch {
	case c == spec.None || c == "":
		return 0
	case c == spec.Zstd && zstdLevel(level) > zstd.SpeedDefault:
		return map[zstd.EncoderLevel]int64{zstd.SpeedBetterCompression: 10 << 20, zstd.SpeedBestCompression: 40 << 20}[zstdLevel(level)]
	}
	return 6 << 20
}

func pageCodec(s desc.OutputStyle) parquet.Codec {
	switch s.PageCompression {
	case spec.Gzip:
		return &pqgzip.Codec{Level: cmp.Or(s.Level, gzip.DefaultCompression)}
	case spec.Zstd:
		return &zstdPages{level: s.Level}
	case spec.LZ4:
		return &pqlz4.Codec{Level: max(lz4Level(s.Level), lz4.Level1)}
	case spec.Snappy:
		return new(snappy.Codec)
	}
	return new(uncompressed.Codec)
}

// zstdPages compresses pages with a small window, whereas the Parquet library's codec takes 16 MiB for a long page. It leaves out
// zstd's checksum, since a page has its own.
type zstdPages struct {
	level   int
	encoder *zstd.Encoder
	decoder *zstd.Decoder
}

func (*zstdPages) CompressionCodec() pqformat.CompressionCodec { return pqformat.Zstd }

func (z *zstdPages) Encode(dst, page []byte) (_ []byte, err error) {
	if z.encoder == nil {
		if z.encoder, err = newZstd(z.level, zstd.WithEncoderCRC(false)); err != nil {
			return nil, err
		}
	}
	return z.encoder.EncodeAll(page, dst[:0]), nil
}

func (z *zstdPages) Decode(dst, packed []byte) (_ []byte, err error) {
	if z.decoder == nil {
		if z.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
			return nil, err
		}
	}
	return z.decoder.DecodeAll(packed, dst[:0])
}

type plain struct{ io.Writer }

func (p *plain) Reset(w io.Writer) { p.Writer = w }
func (p *plain) Close() error      { return nil }

// WriterMemory returns roughly how much memory a [Writer] takes to compress. The argument pages is set only for Parquet.
func WriterMemory(whole, pages spec.Compression, level int) int64 {
	if pages != "" {
		return parquet.Memory + encoderMemory(pages, level)
	}
	return encoderMemory(whole, level)
}
