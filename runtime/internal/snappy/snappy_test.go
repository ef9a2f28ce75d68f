package snappy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"

	"github.com/klauspost/compress/s2"
)

// randomBlock returns a block with every form of element, and what it stands for.
func randomBlock(random *rand.Rand, elements int) (block, plain []byte) {
	var body []byte
	for range elements {
		length := 1 + random.IntN([]int{8, 20, 64}[random.IntN(3)])
		kind := random.IntN(4)
		if len(plain) == 0 || kind == 0 {
			if size := random.IntN(20); size < 4 || length > 60 { // its length follows the tag
				size, length = size%4+1, length+random.IntN(190)
				body = binary.LittleEndian.AppendUint32(append(body, byte(59+size)<<2), uint32(length-1))[:len(body)+1+size]
			} else {
				body = append(body, byte(length-1)<<2)
			}
			for range length {
				b := byte(random.Uint32())
				body, plain = append(body, b), append(plain, b)
			}
			continue
		}
		offset := 1 + random.IntN(min(len(plain), []int{17, 70, 2047, 65535}[random.IntN(4)]))
		switch {
		case kind == 1 && offset < 2048:
			length = 4 + length%8
			body = append(body, byte(offset>>8<<5|(length-4)<<2|1), byte(offset))
		case kind == 3 && random.IntN(4) == 0:
			body = binary.LittleEndian.AppendUint32(append(body, byte(length-1)<<2|3), uint32(offset))
		default:
			body = binary.LittleEndian.AppendUint16(append(body, byte(length-1)<<2|2), uint16(offset))
		}
		for range length {
			plain = append(plain, plain[len(plain)-offset])
		}
	}
	return append(binary.AppendUvarint(nil, uint64(len(plain))), body...), plain
}

// guarded returns memory between two pages that cannot be touched.
func guarded(t *testing.T) []byte {
	const size = 1 << 20
	page := syscall.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, size+2*page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Munmap(memory) })
	for _, guard := range [][]byte{memory[:page], memory[page+size:]} {
		if err := syscall.Mprotect(guard, syscall.PROT_NONE); err != nil {
			t.Fatal(err)
		}
	}
	return memory[page : page+size : page+size]
}

func TestEveryFormOfElementIsDecoded(t *testing.T) {
	random, in, out := rand.New(rand.NewPCG(1, 0)), guarded(t), guarded(t)
	for round := range 1000 {
		block, want := randomBlock(random, round*round/300)
		copy(in[len(in)-len(block):], block)
		got := out[len(out)-len(want):]
		if n, err := Decode(got, in[len(in)-len(block):]); err != nil || n != len(want) || !bytes.Equal(got, want) {
			t.Fatalf("round %d gave %d bytes of %d, or other ones, and the error %v", round, n, len(want), err)
		}
	}
}

func TestADamagedBlockIsRefusedOrDecodedAsTheLibraryDoes(t *testing.T) {
	random, in, out := rand.New(rand.NewPCG(2, 0)), guarded(t), guarded(t)
	refused := 0
	for round := range 10_000 {
		block, plain := randomBlock(random, 20+random.IntN(100))
		if round%8 == 0 {
			block = block[:len(block)-1-random.IntN(len(block)/2)]
		} else {
			block[2+random.IntN(len(block)-2)] = byte(random.Uint32() >> random.IntN(40))
		}
		copy(in[len(in)-len(block):], block)
		got := out[(len(out)-len(plain))*(round%2):][:len(plain):len(plain)] // next to either guard page
		_, err := Decode(got, in[len(in)-len(block):])
		if err != nil {
			refused++
		} else if want, wantErr := s2.Decode(nil, block); wantErr != nil || !bytes.Equal(got, want) {
			t.Fatalf("round %d: the library gives other bytes, or the error %v", round, wantErr)
		}
	}
	if refused < 1250 {
		t.Errorf("only %d blocks were refused, and 1,250 were cut short", refused)
	}
}

func TestABlockOfAnotherLengthIsLeftAlone(t *testing.T) {
	out := []byte("kept")
	if n, err := Decode(out, s2.EncodeSnappy(nil, []byte("longer"))); n != 6 || err != nil || string(out) != "kept" {
		t.Errorf("it gave %d, %v and %q", n, err, out)
	}
}

// BenchmarkDecode decodes pages of 128,000 integers, and of as many short texts.
func BenchmarkDecode(b *testing.B) {
	random := rand.New(rand.NewPCG(3, 0))
	var numbers, texts []byte
	for range 128_000 {
		numbers = binary.LittleEndian.AppendUint64(numbers, random.Uint64N(200_000))
		texts = fmt.Appendf(texts, "\x10\x00\x00\x00/item/%x/page/%d", random.IntN(300), random.IntN(50))
	}
	for name, page := range map[string][]byte{"numbers": numbers, "texts": texts} {
		block := s2.EncodeSnappyBetter(nil, page)
		for decoder, decode := range map[string]func(out, block []byte) error{"mrt": decode, "library": decodePortably} {
			b.Run(name+"/"+decoder, func(b *testing.B) {
				b.SetBytes(int64(len(page)))
				for b.Loop() {
					if err := decode(page, block); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
