package gunzip

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	klauspost "github.com/klauspost/compress/gzip"
)

// sample has lines, runs, and bytes so unevenly spread that their codes are long.
func sample(size int, odd bool) (text []byte) {
	random := rand.New(rand.NewPCG(1, uint64(size)))
	for len(text) < size {
		text = fmt.Appendf(text, `{"time":%d,"trace":"%x","route":"/api/%d","agent":"Mozilla/5.0 (X11; Linux x86_64)"}`+"\n", len(text), random.Uint64(), random.IntN(500))
		for range random.IntN(40) {
			if odd {
				text = append(text, byte(random.ExpFloat64()*12))
			}
		}
		if odd {
			text = append(text, bytes.Repeat(text[len(text)-1-random.IntN(40):], random.IntN(9))...)
		}
	}
	return text[:size]
}

func packed(text []byte, level int) []byte {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, level)
	w.Name, w.Extra, w.Comment = "name", []byte("extra"), "comment"
	_, _ = w.Write(text) // a write to memory cannot fail
	_ = w.Close()
	return b.Bytes()
}

func unpacked(src io.Reader) ([]byte, error) {
	var r Reader
	r.Reset(bufio.NewReader(src))
	return io.ReadAll(&r)
}

func TestRoundTrip(t *testing.T) {
	for _, size := range []int{0, 1, 90, 5000, 700_000} {
		for _, level := range []int{gzip.HuffmanOnly, gzip.NoCompression, gzip.BestSpeed, gzip.BestCompression} {
			text := sample(size, true)
			twice := bytes.Repeat(append(packed(text, level), 0, 0), 2)
			if got, err := unpacked(iotest.HalfReader(bytes.NewReader(twice))); err != nil || !bytes.Equal(got, bytes.Repeat(text, 2)) {
				t.Errorf("%d bytes at level %d gave %d, %v", size, level, len(got), err)
			}
		}
	}
}

func TestACutGivesOnlyTrueBytes(t *testing.T) {
	text := sample(4000, true)
	for _, level := range []int{gzip.NoCompression, gzip.DefaultCompression} {
		whole := packed(text, level)
		for cut := range whole {
			if got, err := unpacked(bytes.NewReader(whole[:cut])); !errors.Is(err, io.ErrUnexpectedEOF) || !bytes.HasPrefix(text, got) {
				t.Fatalf("cut at %d: %d bytes, %v", cut, len(got), err)
			}
		}
	}
}

// wantAsTheLibrary checks that a stream decodes as it does with the standard library, or fails likewise.
func wantAsTheLibrary(t *testing.T, data []byte) {
	got, err := unpacked(bytes.NewReader(data))
	rest := bytes.NewReader(data)
	oracle, wantErr := gzip.NewReader(rest)
	if wantErr != nil {
		return
	}
	oracle.Multistream(false)
	want, wantErr := io.ReadAll(oracle)
	if wantErr == nil && (!bytes.HasPrefix(got, want) || rest.Len() == 0 && err != nil) ||
		wantErr != nil && err == nil || errors.Is(wantErr, gzip.ErrChecksum) && !bytes.Equal(got, want) {
		t.Errorf("got %d bytes, %v; want %d, %v", len(got), err, len(want), wantErr)
	}
}

func TestADamagedStreamFailsAsInTheLibrary(t *testing.T) {
	random, whole := rand.New(rand.NewPCG(2, 0)), packed(sample(20_000, true), gzip.DefaultCompression)
	for range 2000 {
		data := bytes.Clone(whole)
		data[random.IntN(len(data)>>random.IntN(6))] ^= 1 << random.IntN(8)
		wantAsTheLibrary(t, data)
	}
}

func FuzzRead(f *testing.F) {
	for _, size := range []int{20, 3000, 20_000} {
		for _, level := range []int{gzip.NoCompression, gzip.BestCompression} {
			f.Add(packed(sample(size, true), level))
		}
	}
	f.Fuzz(wantAsTheLibrary)
}

func BenchmarkRead(b *testing.B) {
	text := sample(16<<20, false)
	data := packed(text, gzip.DefaultCompression)
	for name, open := range map[string]func(*bufio.Reader) io.Reader{
		"own":       func(src *bufio.Reader) io.Reader { r := new(Reader); r.Reset(src); return r },
		"klauspost": func(src *bufio.Reader) io.Reader { r, _ := klauspost.NewReader(src); return r },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := io.Copy(io.Discard, open(bufio.NewReaderSize(bytes.NewReader(data), 64<<10))); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
