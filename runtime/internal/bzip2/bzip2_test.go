package bzip2

import (
	"bytes"
	"compress/bzip2"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func compress(t testing.TB, text []byte, level string) []byte {
	if _, err := exec.LookPath("bzip2"); err != nil {
		t.Skip("bzip2 is not on PATH")
	}
	cmd := exec.Command("bzip2", level)
	cmd.Stdin = bytes.NewReader(text)
	packed, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return packed
}

func decode(packed io.Reader, threads int) ([]byte, error) {
	var r Reader
	r.Reset(packed, threads)
	return io.ReadAll(io.LimitReader(&r, 1<<26))
}

func words(size int) (text []byte) {
	for random := rand.New(rand.NewPCG(1, 2)); len(text) < size; {
		text = fmt.Appendf(text, "word%x%s", int(random.ExpFloat64()*300), strings.Repeat(" ", 1+random.IntN(7)/6*random.IntN(300)/(1+random.IntN(40))))
	}
	return text
}

func TestWhatBzip2Writes(t *testing.T) {
	noise := make([]byte, 1_000_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	var all, allPacked []byte
	for i, text := range [][]byte{nil, []byte("a"), []byte("aaaa"), make([]byte, 3<<20), bytes.Repeat([]byte("abc"), 20_000), words(350_000), noise} {
		packed := compress(t, text, []string{"-9", "-1"}[i%2])
		if got, err := decode(bytes.NewReader(packed), 1); err != nil || !bytes.Equal(got, text) {
			t.Errorf("%.20q...: got %d of %d bytes, %v", text, len(got), len(text), err)
		}
		all, allPacked = append(all, text...), append(allPacked, packed...)
	}
	if got, err := decode(iotest.HalfReader(bytes.NewReader(append(allPacked, 0, 0))), 3); err != nil || !bytes.Equal(got, all) {
		t.Errorf("joined streams gave %d of %d bytes, %v", len(got), len(all), err)
	}
}

// Hadoop 3.4.2 wrote this.
const randomised = "QlpoOTFBWSZTWa+0Vp+AAzdfgAAQQADYAAKABAAiRgYAIACQKYACaBSpT1D0TTT1MiLgRdCLyIsiLWqhZEXIi0IuRF0IuBFvdLGFBjBH0RdiL8obxAfxdyRThQkK+0Vp8A=="

func TestRandomisedBlock(t *testing.T) {
	got, err := decode(base64.NewDecoder(base64.StdEncoding, strings.NewReader(randomised)), 1)
	if err != nil || string(got) != strings.Repeat("GET /health 200\n", 200) {
		t.Errorf("got %.100q, %v", got, err)
	}
}

// The map of the bytes that a block uses is written as it is, so a text can put a magic number there.
func TestMagicNumberInsideABlock(t *testing.T) {
	var text []byte
	for bit := range magicBits {
		if magics[block]>>(magicBits-1-bit)&1 == 1 {
			text = append(text, byte(bit))
		}
	}
	packed := compress(t, text, "-1")
	s, pieces := splitter{src: bytes.NewReader(packed)}, 0
	for s.next() != nil {
		pieces++
	}
	if got, err := decode(bytes.NewReader(packed), 2); pieces != 4 || err != nil || !bytes.Equal(got, text) {
		t.Errorf("%d pieces gave %q, %v", pieces, got, err)
	}
}

func TestEveryCutIsNoticed(t *testing.T) {
	packed := compress(t, words(300), "-1")
	for size := range 2 * len(packed) {
		if _, err := decode(bytes.NewReader(slices.Concat(packed, packed)[:size]), 1); errors.Is(err, io.ErrUnexpectedEOF) == (size == len(packed)) {
			t.Errorf("cut to %d of twice %d bytes: %v", size, len(packed), err)
		}
	}
}

// FuzzAgainstGo checks for crashes, and compares with Go's decoder wherever both accept the input.
func FuzzAgainstGo(f *testing.F) {
	packed, random := compress(f, words(500), "-1"), rand.New(rand.NewPCG(3, 4))
	f.Add(packed)
	for range 100 {
		damaged := slices.Clone(packed)
		damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
		f.Add(damaged)
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		got, err := decode(bytes.NewReader(packed), 2)
		want, wantErr := io.ReadAll(io.LimitReader(bzip2.NewReader(bytes.NewReader(packed)), 1<<26))
		if err == nil && wantErr == nil && !bytes.Equal(got, want) {
			t.Errorf("got %.50q, %v; Go gives %.50q, %v", got, err, want, wantErr)
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	text := words(9_000_000)
	packed := compress(b, text, "-9")
	var r Reader
	for name, open := range map[string]func(io.Reader) io.Reader{
		"Go's": bzip2.NewReader, "one thread": func(src io.Reader) io.Reader { r.Reset(src, 1); return &r },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := io.Copy(io.Discard, open(bytes.NewReader(packed))); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
