package input

import (
	"cmp"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/textscan"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

func wantRecords(t *testing.T, r *Reader, files []desc.InputFile, splitSize int64, want []record) {
	t.Helper()
	if got, err := readAll(r, files, splitSize); err != nil || !slices.Equal(got, want) {
		t.Fatalf("split size %d: got %v, %v; want %v", splitSize, got, err, want)
	}
}

func naiveRecords(content, delimiter string) (records []record) {
	terminators := []string{"\r\n", "\n", "\r"}
	if delimiter != "" {
		terminators = []string{delimiter}
	}
	start := 0
	add := func(end int, terminated bool) {
		line := content[start:end]
		if start == 0 {
			line = strings.TrimPrefix(line, textscan.UTF8Mark)
		}
		if terminated || line != "" {
			records = append(records, record{int64(start), line})
		}
	}
	for i := 0; i < len(content); {
		k := slices.IndexFunc(terminators, func(end string) bool { return strings.HasPrefix(content[i:], end) })
		if k < 0 {
			i++
			continue
		}
		add(i, true)
		i += len(terminators[k])
		start = i
	}
	add(len(content), false)
	return records
}

func compareWithNaive(t *testing.T, content, delimiter string, splitSize, buffer, maxRecord int) {
	files := listed(t, "f", content)
	if files[0].UTF16 || files[0].Content != filetype.Plain {
		return
	}
	r := NewReader(t.Context(), desc.ReadOptions{Delimiter: delimiter, MaxRecord: int64(maxRecord)})
	r.window.UsualSize = buffer
	got, err := readAll(r, files, int64(splitSize))
	want := naiveRecords(content, delimiter)
	if long := slices.IndexFunc(want, func(r record) bool { return maxRecord > 0 && len(r.Line) > maxRecord }); long >= 0 {
		if fault := wantFault(t, err, "runtime.max_record"); fault.Offset == want[long].Offset {
			want, err = want[:long], nil
		}
	}
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("%q cut at %q, split %d, buffer %d, limit %d:\ngot %#v, %v\nwant %#v", content, delimiter, splitSize, buffer, maxRecord, got, err, want)
	}
}

func TestAgainstNaiveSplitter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	delimiters := []string{"", "", "", "a", "\n", "\r\n", "aa", "aba", "aab", "abab", "\n\n"}
	pieces := []string{"a", "a", "b", "ab", "\n", "\r", "\r\n", textscan.UTF8Mark, "xyz", strings.Repeat("a", 99)}
	for range 1500 {
		var content strings.Builder
		for range random.IntN(20) {
			content.WriteString(pieces[random.IntN(len(pieces))])
		}
		compareWithNaive(t, content.String(), delimiters[random.IntN(len(delimiters))],
			1+random.IntN(40), 1+random.IntN(30), random.IntN(2)*random.IntN(120))
	}
}

func FuzzLines(f *testing.F) {
	f.Add("one\r\ntwo\rthree\n", "", byte(3), byte(2), byte(0))
	f.Add(textscan.UTF8Mark+"x\ny", "", byte(0), byte(0), byte(1))
	f.Add("xaaaayaaz", "aa", byte(1), byte(1), byte(4))
	f.Fuzz(func(t *testing.T, content, delimiter string, splitSize, buffer, maxRecord byte) {
		compareWithNaive(t, content, delimiter, 1+int(splitSize), 1+int(buffer), int(maxRecord))
	})
}

func TestKeysAndValues(t *testing.T) {
	for want, o := range map[string]desc.ReadOptions{
		"[|a\tb::c\td][|e][|\tf]": {Format: spec.Lines, Separator: "\t"},
		"[a|b::c\td][e|][|f]":     {Format: spec.KeyValue},
		"[a\tb|c\td][e|][\tf|]":   {Format: spec.KeyValue, Separator: "::"},
	} {
		r := NewReader(t.Context(), o)
		must(t, r.Open(textSplits(listed(t, "f", "a\tb::c\td\ne\n\tf"), 100)[0]))
		var got string
		var offsets []int64
		for r.Next() {
			got += "[" + string(r.Key) + "|" + string(r.Value) + "]"
			offsets = append(offsets, r.Offset)
		}
		if got != want || !slices.Equal(offsets, []int64{0, 9, 11}) {
			t.Errorf("got %q at %v, want %q", got, offsets, want)
		}
	}
}

func TestBufferGrowsAndShrinks(t *testing.T) {
	const long = 1 << 20
	files := listed(t, "f", strings.Repeat("x", long)+"\n"+strings.Repeat("short\n", 2<<20))
	r := NewReader(t.Context(), desc.ReadOptions{})
	defer r.Close()
	must(t, r.Open(textSplits(files, 1<<30)[0]))
	if !r.Next() || len(r.Value) != long {
		t.Fatalf("got %d bytes, %v", len(r.Value), r.Err())
	}
	for range 2 << 20 {
		if !r.Next() || string(r.Value) != "short" {
			t.Fatalf("got %q, %v", r.Value, r.Err())
		}
	}
	if len(r.window.Buf) != textscan.StartingSize {
		t.Errorf("the buffer stays at %d bytes", len(r.window.Buf))
	}
}

func TestRecordPastTheLimit(t *testing.T) {
	const limit = 300 << 10
	files := listed(t, "f", "ok\n"+strings.Repeat("x", 4<<20)+"\nend\n")
	splits := textSplits(files, 3<<20)
	r := NewReader(t.Context(), desc.ReadOptions{MaxRecord: limit})
	_, err := readSplit(r, splits[0])
	if fault := wantFault(t, err, "runtime.max_record"); fault.Offset != 3 || r.disk.offset > limit+65<<10 {
		t.Errorf("got %v after reading %d bytes", err, r.disk.offset)
	}
	must(t, r.Open(splits[1]))
	defer r.Close()
	if !r.Next() || string(r.Value) != "end" || len(r.window.Buf) != textscan.StartingSize {
		t.Errorf("after skipping it: got %q, %v, with a buffer of %d", r.Value, r.Err(), len(r.window.Buf))
	}
}

func TestSmallSplitsReadLittle(t *testing.T) {
	for _, content := range []string{strings.Repeat("line\n", 1<<16), strings.Repeat("x", 1<<18)} {
		r := NewReader(t.Context(), desc.ReadOptions{})
		_, err := readSplit(r, desc.Split{File: &listed(t, "f", content)[0], Start: 8 << 10, Length: 8 << 10})
		if err != nil || r.disk.offset > 17<<10 {
			t.Errorf("read up to %d, %v", r.disk.offset, err)
		}
	}
}

func TestLiveLog(t *testing.T) {
	for _, c := range []struct {
		listed, appended, delimiter string
		want                        []record
	}{
		{"a\nb", "c\nd\n", "", []record{{0, "a"}, {2, "bc"}}},
		{"a\n", "b\n", "", []record{{0, "a"}}},
		{"a\r", "\nb\n", "", []record{{0, "a"}}},
		{"a<", ">b<>", "<>", []record{{0, "a"}}},
		{"", "a\n", "", nil},
		{"\xff\xfea\x00\n\x00b\x00", "c\x00\n\x00d\x00\n\x00", "", []record{{0, "a"}, {2, "bc"}}},
		{"\xff\xfea\x00\n\x00", "b\x00\n\x00", "", []record{{0, "a"}}},
	} {
		files := listed(t, "log", c.listed)
		appendTo(t, files[0].Path, c.appended)
		for _, splitSize := range []int64{1, 2, 100} {
			wantRecords(t, NewReader(t.Context(), desc.ReadOptions{Delimiter: c.delimiter}), files, splitSize, c.want)
		}
	}
}

func TestChangedAfterListing(t *testing.T) {
	content := strings.Repeat("line\n", 1000)
	for name, c := range map[string]struct {
		phrase string
		change func(path string) error
	}{
		"truncated": {"truncated", func(path string) error { return os.Truncate(path, 12) }},
		"removed":   {"removed", os.Remove},
		"renamed over": {"replaced", func(path string) error {
			return cmp.Or(os.WriteFile(path+".new", []byte(content), 0o644), os.Rename(path+".new", path))
		}},
		"longer with the same head": {"modified", func(path string) error {
			return os.WriteFile(path, []byte(content[:4000]+strings.ToUpper(content)), 0o644)
		}},
		"edited in the middle": {"modified", func(path string) error {
			edited := content[:2500] + "LINE" + content[2504:]
			return cmp.Or(os.WriteFile(path, []byte(edited), 0o644), os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			split := textSplits(listed(t, "f", content), 1<<20)[0]
			r := NewReader(t.Context(), desc.ReadOptions{})
			r.window.UsualSize = 8
			must(t, r.Open(split))
			must(t, c.change(split.File.Path))
			for r.Next() {
				if len(r.Value) != len("line") {
					t.Fatalf("got the partial record %q", r.Value)
				}
			}
			_ = wantFault(t, r.Err(), c.phrase)
			_ = wantFault(t, r.Open(split), c.phrase)
		})
	}
}

func TestNextDoesNotAllocate(t *testing.T) {
	r := NewReader(t.Context(), desc.ReadOptions{Format: spec.KeyValue})
	defer r.Close()
	must(t, r.Open(textSplits(listed(t, "f", strings.Repeat("k\tv\nk\tv\r\n", 200_000)), 1<<30)[0]))
	allocations := testing.AllocsPerRun(3, func() {
		for range 90_000 {
			r.Next()
		}
	})
	if allocations != 0 || string(r.Key) != "k" {
		t.Errorf("got %v allocations and the key %q", allocations, r.Key)
	}
}

func BenchmarkNext(b *testing.B) {
	for _, c := range []struct {
		name, ending string
		lines        int
	}{{"LF", "\n", 400_000}, {"CRLF", "\r\n", 400_000}, {"small file", "\n", 10}} {
		b.Run(c.name, func(b *testing.B) {
			line := strings.Repeat("x", 80-len(c.ending)) + c.ending
			split := textSplits(listed(b, "f", strings.Repeat(line, c.lines)), 1<<30)[0]
			r := NewReader(b.Context(), desc.ReadOptions{})
			b.SetBytes(split.Length)
			b.ReportAllocs()
			for b.Loop() {
				must(b, r.Open(split))
				lines := 0
				for r.Next() {
					lines++
				}
				if lines != c.lines {
					b.Fatalf("got %d lines, %v", lines, r.Err())
				}
			}
		})
	}
}
