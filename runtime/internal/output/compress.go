package output

import (
	"cmp"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/compress"
	pqgzip "github.com/parquet-go/parquet-go/compress/gzip"
	pqlz4 "github.com/parquet-go/parquet-go/compress/lz4"
	"github.com/parquet-go/parquet-go/compress/snappy"
	"github.com/parquet-go/parquet-go/compress/uncompressed"
	pqzstd "github.com/parquet-go/parquet-go/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/mrt/mrt/runtime/internal/desc"
	rows "github.com/mrt/mrt/runtime/internal/output/parquet"
	"github.com/mrt/mrt/runtime/spec"
)

// An encoder serves one part after another.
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

func newEncoder(s desc.Style) (encoder, error) {
	switch s.Compression {
	case spec.Gzip:
		return gzip.NewWriterLevel(nil, cmp.Or(s.Level, gzip.DefaultCompression))
	case spec.Zstd:
		return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstdLevel(s.Level)), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	case spec.LZ4:
		w := lz4.NewWriter(nil)
		return w, w.Apply(lz4.BlockSizeOption(lz4.Block256Kb), lz4.CompressionLevelOption(lz4Level(s.Level)))
	}
	return &plain{}, nil
}

func zstdLevel(level int) zstd.EncoderLevel { return zstd.EncoderLevelFromZstd(cmp.Or(level, 3)) }

func lz4Level(level int) lz4.CompressionLevel {
	if level <= 1 {
		return lz4.Fast
	}
	return lz4.Level1 << (level - 1)
}

// encoderMemory returns about what an encoder takes.
func encoderMemory(c spec.Compression, level int) int64 {
	switch {
	case c == spec.None || c == "":
		return 0
	case c == spec.Zstd && zstdLevel(level) > zstd.SpeedDefault:
		return map[zstd.EncoderLevel]int64{zstd.SpeedBetterCompression: 10 << 20, zstd.SpeedBestCompression: 40 << 20}[zstdLevel(level)]
	}
	return 6 << 20
}

func pageCodec(s desc.Style) compress.Codec {
	switch s.PageCompression {
	case spec.Gzip:
		return &pqgzip.Codec{Level: cmp.Or(s.Level, gzip.DefaultCompression)}
	case spec.Zstd:
		return &pqzstd.Codec{Level: zstdLevel(s.Level)}
	case spec.LZ4:
		return &pqlz4.Codec{Level: max(lz4Level(s.Level), lz4.Level1)}
	case spec.Snappy:
		return new(snappy.Codec)
	}
	return new(uncompressed.Codec)
}

type plain struct{ io.Writer }

func (p *plain) Reset(w io.Writer) { p.Writer = w }
func (p *plain) Close() error      { return nil }

// WriterMemory returns about what a [Writer] takes to compress. The pages' compression is set only for Parquet.
func WriterMemory(whole, pages spec.Compression, level int) int64 {
	if pages != "" {
		return rows.Memory + encoderMemory(pages, level)
	}
	return encoderMemory(whole, level)
}
