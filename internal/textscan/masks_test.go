package textscan

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMasksMatchALoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for round := range 500 {
		text, separator := make([]byte, random.IntN(600)), ";\x00"[round%2]
		var want []int32
		quoted := false
		for i := range text {
			c := "\";\n\r\xbb\x8a\x00abcdefghijklmnopqrstuvwx"[random.IntN(1+round%31)]
			text[i], quoted = c, quoted != (c == '"')
			if !quoted && (c == separator || c == '\n' || c == '\r') {
				want = append(want, int32(5+i))
			}
		}
		masks := Classify(nil, text, separator)
		portable := make([]Masks, len(text)/64)
		classifyPortably(portable, text, separator)
		var delimiters []uint64
		var inside uint64
		for _, m := range masks {
			inside = m.Quoted(inside)
			delimiters = append(delimiters, (m.LineEnds|m.Separators)&^inside)
		}
		places := make([]int32, len(text))
		places = places[:findPlacesPortably(places, delimiters, 5)]
		if got := AppendOffsets(nil, delimiters, 5); !slices.Equal(got, want) || !slices.Equal(places, want) || !slices.Equal(portable, masks[:len(portable)]) {
			t.Fatalf("in %q: got %v and %v, want %v", text, got, places, want)
		}
	}
}

func TestLineEndsAreTheFirstCRsAndLFs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		text, room, rarity := make([]byte, random.IntN(400)), random.IntN(200), 2+random.IntN(60)
		var want []int32
		for i := range text {
			if text[i] = "\r\nx"[min(random.IntN(rarity), 2)]; text[i] != 'x' && len(want) < room {
				want = append(want, int32(i))
			}
		}
		if got := LineEnds(make([]int32, room), text); !slices.Equal(got, want) {
			t.Fatalf("%q: got %v, want %v", text, got, want)
		}
	}
}
