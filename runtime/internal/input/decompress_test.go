package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/runtime/internal/desc"
)

const (
	twoLines = "one\ntwo\n"
	// The project has no encoder for these.
	twoLinesXZ    = "\xfd\x37\x7a\x58\x5a\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01\x16\x00\x00\x00\x74\x2f\xe5\xa3\x01\x00\x07\x6f\x6e\x65\x0a\x74\x77\x6f\x0a\x00\x51\xab\x9e\xaf\x57\x75\x70\x49\x00\x01\x20\x08\xbb\x19\xd9\xbb\x1f\xb6\xf3\x7d\x01\x00\x00\x00\x00\x04\x59\x5a"
	twoLinesBzip2 = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xa7\x14\x2b\x77\x00\x00\x02\xc1\x80\x00\x10\x02\x01\x84\x80\x20\x00\x21\x80\x0c\x02\x38\xf5\x1b\x8b\xb9\x22\x9c\x28\x48\x53\x8a\x15\xbb\x80"
)

func compress(t *testing.T, suffix, content string) string {
	t.Helper()
	var out bytes.Buffer
	var w io.WriteCloser
	switch strings.ToLower(suffix) {
	case ".bz2":
		return twoLinesBzip2
	case ".xz":
		return twoLinesXZ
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
	r := NewReader(t.Context(), desc.ReadOptions{})
	want := naiveRecords(twoLines+twoLines, "")
	for _, suffix := range []string{".gz", ".GZ", ".bz2", ".xz", ".zst", ".lz4"} {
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
		wantRecords(t, NewReader(t.Context(), desc.ReadOptions{}), listed(t, "f"+suffix, packed), 100, want)
		got, err := readAll(NewReader(t.Context(), desc.ReadOptions{}), listed(t, "f"+suffix, packed[:len(packed)/2]), 100)
		_ = wantFault(t, err, "cut short")
		if !slices.Equal(got, want[:len(got)]) {
			t.Errorf("%s: the last record is %v", suffix, got[len(got)-1])
		}
	}
}

func TestUTF16(t *testing.T) {
	const little, big = "\xff\xfe\xe9\x00\r\x00\n\x00\x3d\xd8\x00\xde", "\xfe\xff\x00\xe9\x00\r\x00\n\xd8\x3d\xde\x00"
	r := NewReader(t.Context(), desc.ReadOptions{})
	for name, content := range map[string]string{"le": little, "be": big, "le.gz": compress(t, ".gz", little), "be.lz4": compress(t, ".lz4", big)} {
		wantRecords(t, r, listed(t, name, content), 1, []record{{0, "é"}, {4, "😀"}})
	}
	wantRecords(t, r, listed(t, "mark", little[:2]), 1, nil)
	_, err := readAll(r, listed(t, "odd", little[:3]), 1)
	_ = wantFault(t, err, "cut short")
}

func TestContentDecidesTheCompression(t *testing.T) {
	const skippable = "\x50\x2a\x4d\x18\x00\x00\x00\x00"
	gzipped := compress(t, ".gz", twoLines)
	for name, content := range map[string]string{
		"none": gzipped, "app.log.gz.1": gzipped, "f.gz": compress(t, ".zst", twoLines), "f.txt": twoLinesBzip2, "f.bin": twoLinesXZ,
		"plain.gz": twoLines, "twice.gz": compress(t, ".gz", gzipped), "padded.gz": gzipped + strings.Repeat("\x00", 70_000),
		"a": skippable + compress(t, ".zst", twoLines), "b": skippable + compress(t, ".lz4", twoLines),
	} {
		wantEvents(t, listed(t, name, content), desc.ReadOptions{}, name+"@0 one", name+"@4 two")
	}
}

func TestLongWindow(t *testing.T) {
	const empty = "\x28\xb5\x2f\xfd\x00\x90\x01\x00\x00" // with a window of 256 MiB
	files := listed(t, "f", empty+compress(t, ".zst", "a"))
	wantRecords(t, NewReader(t.Context(), desc.ReadOptions{}), files, 1, []record{{0, "a"}})
	if files[0].Window() != 256<<20 {
		t.Errorf("the listing found a window of %d", files[0].Window())
	}
	late := listed(t, "f", compress(t, ".zst", "a")+empty)
	wantEvents(t, late, desc.ReadOptions{}, "...longer window...raise runtime.memory...")
	wantRecords(t, NewReader(t.Context(), desc.ReadOptions{Memory: 256 << 20}), late, 1, []record{{0, "a"}})
	if window := listed(t, "f", twoLinesXZ)[0].Window(); window != 8<<20 {
		t.Errorf("xz's dictionary is taken for %d", window)
	}
}

func TestEncoding(t *testing.T) {
	for _, c := range []struct{ encoding, content string }{
		{"windows-1252", "\xe9\n\x80"}, {"utf-16le", "\xe9\x00\n\x00\xac\x20"}, {"windows-1252", "\ufeffé\n€"}, {"windows-1252", compress(t, ".gz", "\xe9\n\x80")},
	} {
		files := listed(t, "f", c.content)
		files[0].Encoded = true
		wantEvents(t, files, desc.ReadOptions{Encoding: c.encoding}, "f@0 é", "f@3 €")
	}
}

func TestDecoder(t *testing.T) {
	files := listed(t, "f.snappy", "\x00ab")
	files[0].Content = filetype.Unknown
	shell := func(script string) desc.ReadOptions {
		return desc.ReadOptions{Decoder: []string{"sh", "-c", script}, Env: []string{"TO=xy"}, Timeout: time.Minute}
	}
	wantEvents(t, files, shell(`tail -c 2 | tr ab $TO`), "f.snappy@0 xy")
	wantEvents(t, files, shell(`tail -c 2 | gzip`), "f.snappy@0 ab")
	wantEvents(t, files, shell(`echo half; echo no key >&2; exit 3`), "f.snappy damaged: input.decoder exited with status 3: no key")
	wantEvents(t, files, shell(`kill -9 $$`), "input ...input.decoder was killed...")
	silent := shell("sleep 100")
	silent.Timeout = 20 * time.Millisecond
	wantEvents(t, files, silent, "...printed nothing for runtime.timeout...")

	r := NewReader(t.Context(), shell("yes"))
	must(t, r.Open(textSplits(files, 1)[0]))
	if !r.Next() {
		t.Error(r.Err())
	}
	r.Close() // closing must not wait for the decoder to end
}

func TestCheck(t *testing.T) {
	const binary = "\x00\x00\x00\x01\x00\x00\x00\x02\x10x"
	for _, c := range []struct{ name, content, phrase string }{
		{"f", "BZh9 is text\n", ""},
		{"f", "PAR1 and ORC are text\n", ""},
		{"f.z", "PK is text\n", ""},
		{"f.snappy", "this was unpacked\n", ""},
		{"f.snappy", binary, "snappy data, which mrt does not read; set input.decoder"},
		{"f.deflate", binary, "deflate"},
		{"f.br", binary, "brotli"},
		{"f.Z", binary, "compress"},
		{"f.lz4", binary, "Hadoop"},
		{"f", "7z\xbc\xaf\x27\x1c", "7z"},
		{"f", "PAR1\x15\x04", `input.format = "parquet"`},
		{"f", "Obj\x01\x04", "Avro"},
		{"f", "ORC\x11\x00", "ORC"},
		{"f", "SEQ\x06\x19", "SequenceFile"},
		{"f", "\xff\xfe\x00\x00a\x00\x00\x00", "UTF-32"},
	} {
		files := listed(t, c.name, c.content)
		_, refused, err := Check(files, desc.ReadOptions{})
		must(t, err)
		if (len(refused) > 0) != (c.phrase != "") || len(refused) > 0 && !strings.Contains(refused[0].Problem, c.phrase) {
			t.Errorf("%s with %q: got %v", c.name, c.content, refused)
		}
		if c.phrase != "" {
			wantEvents(t, listed(t, c.name+".gz", compress(t, ".gz", c.content)), desc.ReadOptions{}, "...damaged: ..."+c.phrase+"...")
		}
	}
	warnings, _, err := Check(slices.Repeat(listed(t, "empty.gz", ""), 100), desc.ReadOptions{})
	if err != nil || len(warnings) != 6 || !strings.Contains(warnings[0], "empty.gz") || !strings.Contains(warnings[5], "95 more") {
		t.Errorf("got %q, %v", warnings, err)
	}
}

func TestFramesOnSeveralThreadsReadAsOnOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := func(n int) (text []byte) {
		for range n {
			text = fmt.Appendf(text, "%x%x%x%x\n", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
		}
		return text
	}
	for _, suffix := range []string{".gz", ".zst"} {
		var frames string
		for range 12 {
			frames += compress(t, suffix, string(lines(3000)))
		}
		damaged := []byte(frames)
		damaged[len(damaged)*2/3]++
		// Random bytes are stored as they are, so the head of a frame shows among them.
		noise := make([]byte, 2*minGroupSize)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		copy(noise[len(noise)*3/4:], frames[:10])
		for name, content := range map[string]string{
			"whole": frames, "cut": frames[:len(frames)-9], "damaged": string(damaged), "followed": frames + "x",
			"false start": frames + compress(t, suffix, string(noise)) + frames,
			"too long":    frames + compress(t, suffix, strings.Repeat(strings.Repeat("a", 999)+"\n", maxGroupDecoded/1000)) + frames,
		} {
			files := listed(t, "f"+suffix, content)
			want, _ := readJob(t, files, desc.ReadOptions{}, 1<<30)
			if got, _ := readJob(t, files, desc.ReadOptions{Threads: 3}, 1<<30); !slices.Equal(got, want) {
				t.Errorf("%s%s: got %d events, ending %.200q; want %d, ending %.200q", name, suffix, len(got), got[len(got)-1], len(want), want[len(want)-1])
			}
		}
	}
}
