package minhash

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func sign(text string) string { return (&Signer{ShingleWords: 3}).Sign(text) }

func estimate(a, b string) float64 {
	a, b = sign(a), sign(b)
	equal := 0
	for i := range Size {
		if a[i] == b[i] {
			equal++
		}
	}
	return float64(equal-1) / (Size - 1)
}

// letters returns n characters from the so many that follow the first.
func letters(random *rand.Rand, first rune, alphabet, n int) []rune {
	text := make([]rune, n)
	for i := range text {
		text[i] = first + rune(random.IntN(alphabet))
	}
	return text
}

func words(random *rand.Rand, n int) []string {
	text := make([]string, n)
	for i := range text {
		text[i] = string(letters(random, 'a', 26, 3+random.IntN(8)))
	}
	return text
}

// Users' indexes hold signatures, so these must stay as they are on every machine.
func TestSignaturesNeverChange(t *testing.T) {
	long := strings.Join(words(rand.New(rand.NewPCG(1, 2)), 10_000), " ")
	for _, c := range []struct{ text, want string }{
		{"mill", "fccb61339b9a920b"},
		{"The mill stands where the river bends, 1 + 1 times: Donaudampfschifffahrtsgesellschaft!", "4a5120c026e00859"},
		{"Мельница, ΜΎΛΟΣ, cafe\u0301, 水车在河边，すいしゃはかわのそばにある。โรงสีอยู่ริมแม่น้ำ 🙂 \xff\xfe", "f268b17529dc6a87"},
		{long, "3db2199a719996b8"},
	} {
		if got := fmt.Sprintf("%.8x", sha256.Sum256([]byte(sign(c.text)))); got != c.want {
			t.Errorf("the signature of %.30q has the hash %s, want %s", c.text, got, c.want)
		}
	}
}

func TestWhatCounts(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"The Mill, the river.", "the mill\n\tthe  river", true},
		{"don't stop", "DON’T STOP…", true},
		{"ΟΔΟΣ Straße Мир", "οδος STRAẞE мИР", true},
		{"caf\u00e9 ﬁne Ａ１", "cafe\u0301 fine a1", true},
		{"\ufeffhy\u00adphen a\u00a0b\u200bc", "hyphen a b c", true},
		{"水车在河边。", "水 车，在河边", true},
		{"x+y", "x + y", true},
		{"x < y", "x > y", false},
		{"room 101", "room 102", false},
		{"yes sir", "sir yes", false},
		{"yes", "yes yes", false},
		{"café", "cafe", false},
		{"🙂", "🙁", false},
		{"caf\xe9", "caf\xe8", false},
		{"sixteen0letters0a", "sixteen0letters0b", false},
		{"sixteen0letters0", "sixteen0letters1", false},
	} {
		if got := estimate(c.a, c.b); c.same && got != 1 || !c.same && got > 0.05 {
			t.Errorf("%q and %q have the similarity %.2f", c.a, c.b, got)
		}
	}
	for _, text := range []string{"", " \n", "?!", "\u200b—。"} {
		if sign(text) != "" {
			t.Errorf("%q has a signature", text)
		}
	}
}

// The estimate must have no bias, and vary no more than that of plain MinHash, from a few shingles to several stretches.
func TestEstimatesAgreeWithJaccard(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, shingles := range []int{10, 100, 1000, 6000} {
		const trials, want = 200, 0.6 / 1.4
		var sum, squares float64
		for range trials {
			all := words(random, shingles*14/10+2)
			miss := estimate(strings.Join(all[:shingles+2], " "), strings.Join(all[shingles*4/10:], " ")) - want
			sum, squares = sum+miss, squares+miss*miss
		}
		plain := math.Sqrt(want * (1 - want) / Size)
		if bias, deviation := sum/trials, math.Sqrt(squares/trials); math.Abs(bias) > 0.008 || deviation > 1.15*plain {
			t.Errorf("%d shingles: a bias of %.4f, and a deviation of %.4f against plain MinHash's %.4f", shingles, bias, deviation, plain)
		}
	}
}

func TestWhereStretchesEndDoesNotCount(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	signer := &Signer{ShingleWords: 3} // which must keep nothing of one text for the next
	for range 50 {
		text := words(random, 1+random.IntN(8))
		text[random.IntN(len(text))] += strings.Repeat("é", random.IntN(2)*20_000) + strings.Repeat("ﬁ", random.IntN(2))
		if signer.Sign(strings.Join(text, strings.Repeat(" ", 1+random.IntN(20_000)))) != sign(strings.Join(text, " ")) {
			t.Fatalf("%.20q has another signature with more spaces", text)
		}
	}
}

func TestTextWithoutSpaces(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for name, script := range map[string]struct {
		first    rune
		alphabet int
	}{"Chinese": {'一', 500}, "Hiragana": {'ぁ', 20}, "Thai": {'ก', 20}} {
		// With so few letters, two such texts have nearly all runs of three in common.
		text, other := letters(random, script.first, script.alphabet, 30_000), letters(random, script.first, script.alphabet, 30_000)
		if got := estimate(string(text), string(other)); got > 0.1 {
			t.Errorf("unrelated texts in %s have the similarity %.2f", name, got)
		}
		if got := estimate(string(text[:600]), string(slices.Delete(slices.Clone(text[1:600]), 300, 303))); got < 0.85 || got == 1 {
			t.Errorf("a text in %s and its edit have the similarity %.2f", name, got)
		}
	}
}

func TestRepeatsDoNotCount(t *testing.T) {
	if sign(strings.Repeat("buy it now ", 500_000)) != sign("buy it now buy it") {
		t.Error("a text that repeats has another signature")
	}
}

func TestFoldsASCIIAsThePortableCodeDoes(t *testing.T) {
	for b := range 256 {
		for at := range 70 {
			text := []byte(strings.Repeat("Ab, 9z", 12))
			text[at] = byte(b)
			got, want := make([]byte, len(text)), make([]byte, len(text))
			got, want = got[:foldASCII(got, string(text))], want[:foldASCIIPortably(want, string(text))]
			if !slices.Equal(got, want) {
				t.Fatalf("%q gives %q, want %q", text, got, want)
			}
		}
	}
}

func TestBandsFindPairsAtTheThreshold(t *testing.T) {
	for percent := 50; percent <= 100; percent++ {
		threshold := float64(percent) / 100
		m := NewMatcher(threshold)
		if found := 1 - math.Pow(1-math.Pow(threshold, float64(m.Rows)), float64(m.Bands)); found < 0.95 || m.Bands*m.Rows > Size {
			t.Errorf("at %v, %+v finds %.2f of the pairs", threshold, m, found)
		}
	}
	// The manual and the benchmark's peer give these figures.
	if m := NewMatcher(0.8); m.Bands != 13 || m.Rows != 7 {
		t.Errorf("got %+v, want 13 bands of 7", m)
	}
}

func BenchmarkSign(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, text := range map[string]string{
		"10 words": strings.Join(words(random, 10), " "), "500 words": strings.Join(words(random, 500), " "),
		"Russian": strings.ReplaceAll(string(letters(random, 'а', 8, 3000)), "а", " "), "Chinese": strings.ReplaceAll(string(letters(random, '一', 30, 1000)), "一", "，"),
	} {
		b.Run(name, func(b *testing.B) {
			signer := &Signer{ShingleWords: 3}
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				signer.Sign(text)
			}
		})
	}
}

func BenchmarkFold(b *testing.B) {
	text := strings.Join(words(rand.New(rand.NewPCG(1, 2)), 500), " ")
	for name, fold := range map[string]func([]byte, string) int{"best": foldASCII, "portable": foldASCIIPortably} {
		b.Run(name, func(b *testing.B) {
			to := make([]byte, len(text))
			for b.Loop() {
				fold(to, text)
			}
		})
	}
}

func BenchmarkBins(b *testing.B) {
	shingles := make([]uint64, 500)
	for i := range shingles {
		shingles[i] = mix(uint64(i) + golden)
	}
	plain := func(least *[Size]uint64, shingles []uint64) {
		for i := range least {
			factor, lowest := mix(uint64(i))|1, least[i]
			for _, shingle := range shingles {
				lowest = min(lowest, shingle*factor)
			}
			least[i] = lowest
		}
	}
	for name, fill := range map[string]func(*[Size]uint64, []uint64){"in rounds": lowerBins, "plain": plain} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				fill((*[Size]uint64)(slices.Repeat([]uint64{empty}, Size)), shingles)
			}
		})
	}
}
