package input

import (
	"compress/gzip"
	"io"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// readBinary returns all the bytes that a pipeline would be given of a file.
func readBinary(t *testing.T, name, content string, unpack bool) (got string, err error) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, name), content)
	files, err := listFiles(t.Context(), spec.Input{Dir: dir, Paths: []string{name}, Format: spec.Bytes, Unpack: &unpack})
	must(t, err)
	r := NewReader(t.Context(), desc.ReadOptions{Format: spec.Bytes, NoUnpacking: !unpack, MaxRecord: 10})
	defer r.Close()
	pieces, err := readAll(r, files, 1<<30)
	for _, piece := range pieces {
		got += piece.Line
	}
	return got, err
}

func TestBytesArriveUnchanged(t *testing.T) {
	noise := make([]byte, 70_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	packers := map[string]func(string) string{
		"plain": func(s string) string { return s },
		"gzip":  func(s string) string { return packedBy(t, gzip.NewWriter, s) },
		"lz4":   func(s string) string { return packedBy(t, lz4.NewWriter, s) },
		"pzstd": func(s string) string {
			return "\x50\x2a\x4d\x18\x04\x00\x00\x00size" + packedBy(t, func(w io.Writer) *zstd.Encoder { z, _ := zstd.NewWriter(w); return z }, s)
		},
		"zstd": func(s string) string {
			return packedBy(t, func(w io.Writer) *zstd.Encoder { z, _ := zstd.NewWriter(w); return z }, s)
		},
		"tar": func(s string) string { return tarOf(t, "member", s) },
		"zip": func(s string) string { return zipOf(t, "member", s) },
	}
	for _, start := range []string{
		"\xef\xbb\xbf\r\n", "\xff\xfe", "\xff\xfe\x00\x00", "PAR1\x15", "Obj\x01", "\x89PNG\r\n\x1a\n",
		"\x1f\x8b\x08name", "\x1f\x8b\x08\x00name", "\x28\xb5\x2f\xfdname", "\x04\x22\x4d\x18name", "\x50\x2a\x4d\x18name", "PK\x03\x04name",
	} {
		content := start + string(noise)
		for packing, pack := range packers {
			if got, err := readBinary(t, "f", pack(content), true); err != nil || got != content {
				t.Errorf("%q in %s: got %d bytes that start with %.10q, and %v", start, packing, len(got), got, err)
			}
		}
	}
}

func TestBytesAsTheyAreStored(t *testing.T) {
	document := zipOf(t, "[Content_Types].xml", "<Types/>")
	_, err := readBinary(t, "f.docx", document, true)
	_ = wantFault(t, err, "set input.unpack = false")
	if got, err := readBinary(t, "f.docx", document, false); err != nil || got != document {
		t.Errorf("got %q, %v", got, err)
	}
	_, err = readBinary(t, "f.gz", "\x1f\x8b\x08\xff\x00 is named as gzip", true)
	_ = wantFault(t, err, "the gzip data is")
}
