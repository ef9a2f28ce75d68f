package output

import (
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// An encoder serves one part after another.
type encoder interface {
	io.WriteCloser
	Reset(io.Writer)
}

// Suffix returns what the names of parts end in.
func Suffix(s *desc.Style) string {
	return map[spec.Compression]string{spec.Gzip: ".gz", spec.Zstd: ".zst", spec.LZ4: ".lz4"}[s.Compression]
}

func newEncoder(c spec.Compression) (encoder, error) {
	switch c {
	case spec.Gzip:
		return gzip.NewWriter(nil), nil
	case spec.Zstd:
		return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	case spec.LZ4:
		w := lz4.NewWriter(nil)
		return w, w.Apply(lz4.BlockSizeOption(lz4.Block256Kb))
	}
	return &plain{}, nil
}

type plain struct{ io.Writer }

func (p *plain) Reset(w io.Writer) { p.Writer = w }
func (p *plain) Close() error      { return nil }
