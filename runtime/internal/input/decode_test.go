package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/mrt/mrt/runtime/internal/desc"
)

const (
	twoLines = "one\ntwo\n"
	// Go has no bzip2 encoder.
	twoLinesBzip2 = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xa7\x14\x2b\x77\x00\x00\x02\xc1\x80\x00\x10\x02\x01\x84\x80\x20\x00\x21\x80\x0c\x02\x38\xf5\x1b\x8b\xb9\x22\x9c\x28\x48\x53\x8a\x15\xbb\x80"
)

func compress(t *testing.T, suffix, content string) string {
	t.Helper()
	var out bytes.Buffer
	var w io.WriteCloser
	switch strings.ToLower(suffix) {
	case ".bz2":
		return twoLinesBzip2
	case ".gz":
		named := gzip.NewWriter(&out)
		named.Name, named.Comment, named.Extra = "name", "comment", []byte("extra")
		w = named
	case ".zst":
		var err error
		w, err = zstd.NewWriter(&out)
		must(t, err)
	case ".lz4":
		w = lz4.NewWriter(&out)
	}
	_, err := io.WriteString(w, content)
	must(t, errors.Join(err, w.Close()))
	return out.String()
}

func TestCompressed(t *testing.T) {
	r := NewReader(desc.ReadOptions{})
	want := naiveRecords(twoLines+twoLines, "")
	for _, suffix := range []string{".gz", ".GZ", ".bz2", ".zst", ".lz4"} {
		t.Run(suffix, func(t *testing.T) {
			member := compress(t, suffix, twoLines)
			whole := member + member
			for size := 1; size < len(whole); size++ {
				got, err := readAll(r, listed(t, "f"+suffix, whole[:size]), 1)
				var fault *Error
				if size != len(member) && !errors.As(err, &fault) || !slices.Equal(got, want[:len(got)]) {
					t.Errorf("cut to %d of %d bytes: got %v, %v", size, len(whole), got, err)
				}
			}
			damaged := []byte(member)
			damaged[len(damaged)-3] ^= 0x10
			for _, content := range []string{string(damaged), member + "trailing rubbish"} {
				_, err := readAll(r, listed(t, "f"+suffix, content), 1)
				_ = wantFault(t, err, "damaged")
			}
			files := listed(t, "f"+suffix, whole)
			appendTo(t, files[0].Path, member)
			wantRecords(t, r, files, 1, want)
			wantRecords(t, r, listed(t, "f"+suffix, ""), 1, nil)
		})
	}
}

func TestLargeCompressed(t *testing.T) {
	var content strings.Builder
	for i := range 100_000 {
		fmt.Fprintln(&content, i)
	}
	want := naiveRecords(content.String(), "")
	for _, suffix := range []string{".gz", ".zst", ".lz4"} {
		packed := compress(t, suffix, content.String())
		wantRecords(t, NewReader(desc.ReadOptions{}), listed(t, "f"+suffix, packed), 100, want)
		got, err := readAll(NewReader(desc.ReadOptions{}), listed(t, "f"+suffix, packed[:len(packed)/2]), 100)
		_ = wantFault(t, err, "cut short")
		if !slices.Equal(got, want[:len(got)]) {
			t.Errorf("%s: the last record is %v", suffix, got[len(got)-1])
		}
	}
}

func TestUTF16(t *testing.T) {
	const little, big = "\xff\xfe\xe9\x00\r\x00\n\x00\x3d\xd8\x00\xde", "\xfe\xff\x00\xe9\x00\r\x00\n\xd8\x3d\xde\x00"
	r := NewReader(desc.ReadOptions{})
	for name, content := range map[string]string{"le": little, "be": big, "le.gz": compress(t, ".gz", little), "be.lz4": compress(t, ".lz4", big)} {
		wantRecords(t, r, listed(t, name, content), 1, []record{{0, "é"}, {4, "😀"}})
	}
	wantRecords(t, r, listed(t, "mark", little[:2]), 1, nil)
	_, err := readAll(r, listed(t, "odd", little[:3]), 1)
	_ = wantFault(t, err, "cut short")
}

func TestRefusedWhenRead(t *testing.T) {
	for phrase, files := range map[string][]desc.InputFile{
		"gzip data inside":    listed(t, "f.gz", compress(t, ".gz", compress(t, ".gz", twoLines))),
		"window over 128 MiB": listed(t, "f.zst", "\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00"),
	} {
		_, err := readAll(NewReader(desc.ReadOptions{}), files, 1)
		_ = wantFault(t, err, phrase)
	}
}

func TestCheck(t *testing.T) {
	const skippable = "\x50\x2a\x4d\x18\x00\x00\x00\x00"
	for _, c := range []struct{ name, content, phrase string }{
		{"f", "BZh9 is text\n", ""},
		{"f.z", "PK is text\n", ""},
		{"f.zst", skippable + compress(t, ".zst", twoLines), ""},
		{"f.lz4", skippable + compress(t, ".lz4", twoLines), ""},
		{"f.XZ", "x", "says xz"},
		{"f.snappy", "x", "says snappy"},
		{"f.deflate", "x", "says deflate"},
		{"f.br", "x", "says brotli"},
		{"f.Z", "x", "says compress"},
		{"f.tar.gz", compress(t, ".gz", "x"), "says tar"},
		{"f", "\xfd7zXZ\x00", "holds xz"},
		{"f.gz", "PK\x03\x04", "holds zip"},
		{"f.txt", compress(t, ".gz", "x"), "rename it to end in .gz"},
		{"f.gz", compress(t, ".zst", "x"), "rename it to end in .zst"},
		{"f", twoLinesBzip2, "rename it to end in .bz2"},
		{"f.gz", twoLines, "does not start as gzip"},
		{"f.lz4", "\x00\x00\x00\x01\x00\x00\x00\x02\x10x", "Hadoop"},
	} {
		files := listed(t, c.name, c.content)
		_, checkErr := Check(files)
		_, readErr := readAll(NewReader(desc.ReadOptions{}), files, 100)
		if c.phrase == "" {
			must(t, errors.Join(checkErr, readErr))
			continue
		}
		_, _ = wantFault(t, checkErr, c.phrase), wantFault(t, readErr, c.phrase)
	}
	warnings, err := Check(slices.Repeat(listed(t, "empty.gz", ""), 100))
	if err != nil || len(warnings) != 6 || !strings.Contains(warnings[0], "empty.gz") || !strings.Contains(warnings[5], "95 more") {
		t.Errorf("got %q, %v", warnings, err)
	}
}
