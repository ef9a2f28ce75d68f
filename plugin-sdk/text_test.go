package sdk_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

// naiveWords relies on no byte of a multi-byte rune being ASCII.
func naiveWords(text []byte) [][]byte {
	return bytes.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n\r\f", r) })
}

func checkWords(t *testing.T, text []byte) {
	t.Helper()
	if got, want := slices.Collect(sdk.Words(text)), naiveWords(text); !slices.EqualFunc(got, want, bytes.Equal) {
		t.Fatalf("Words(%q) = %q, want %q", text, got, want)
	}
}

func TestWordsMatchesANaiveSplitter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for length := range 201 {
		for c := range 256 {
			alphabet := []byte{byte(c), byte(c), ' ', 'a', '!', 0xa0}
			text := make([]byte, length)
			for i := range text {
				text[i] = alphabet[random.IntN(len(alphabet))]
			}
			checkWords(t, text)
		}
		for at := range length {
			for _, space := range []byte(" \t") {
				text := bytes.Repeat([]byte("a"), length)
				text[at] = space
				checkWords(t, text)
			}
		}
	}
}

func TestAppendingToAWordSparesTheText(t *testing.T) {
	text := []byte("one two")
	for w := range sdk.Words(text) {
		if got := string(append(w, 's')); got != "ones" || string(text) != "one two" {
			t.Errorf("got %q, and the text is now %q", got, text)
		}
		break
	}
}

func TestInt(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "-0": 0, "+7": 7, "007": 7, "-12": -12, "999999999999999999": 1e18 - 1, "0000000000000000000001": 1,
		"9223372036854775807": math.MaxInt64, "-9223372036854775808": math.MinInt64,
	} {
		if got, err := sdk.Int([]byte(text)); got != want || err != nil {
			t.Errorf("Int(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-", " 1", "1\n", "1.0", "1e3", "0x1", "1_0", "/", ":", "9223372036854775808", "-9223372036854775809", "18446744073709551617"} {
		if got, err := sdk.Int([]byte(text)); err == nil || !strings.Contains(err.Error(), strconv.Quote(text)) {
			t.Errorf("Int(%q) = %d, %v; want an error that quotes it", text, got, err)
		}
	}
}

func BenchmarkWords(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	lines, size := make([][]byte, 10_000), 0 // too many for the branch predictor to learn
	for i := range lines {
		for range 5 + random.IntN(10) {
			lines[i] = append(lines[i], "abcdefghij "[random.IntN(10):]...)
		}
		size += len(lines[i])
	}
	b.SetBytes(int64(size))
	letters := 0
	for b.Loop() {
		for _, line := range lines {
			for w := range sdk.Words(line) {
				letters += len(w)
			}
		}
	}
	b.ReportMetric(float64(letters)/float64(b.N), "letters/op")
}
