package jsonscan

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

const logLine = `{"time":"2026-03-05T11:42:07Z","trace":"8a1f03c2d4e5b697","level":"info","request":{"method":"GET","route":"/api/orders/12",` +
	`"query":"page=7","agent":"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36"},` +
	`"user":{"id":"user-000001234","roles":["reader","beta"]},"host":"web-07","response":{"status":200,"bytes":51234,"ms":31}}`

func FuzzScan(f *testing.F) {
	for _, seed := range []string{
		logLine, ``, ` `, `-`, `-0.0e+1`, `01`, `1.`, `[1,]`, `{"a":1,}`, `{"a" :[ ] , "b":{ }}`, `"\ud83d\ude00\ud83d\u00e9\/"`, `"\x"`,
		"\"a\tb\"", "\"\xff\"", `nul`, `truex`, `123456789012345678901`, `"` + strings.Repeat("x", 200) + `"`, "1\x00",
		strings.Repeat("[", maxDepth) + strings.Repeat("]", maxDepth), strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1),
	} {
		f.Add([]byte(seed))
	}
	var s Scanner
	f.Fuzz(func(t *testing.T, text []byte) {
		valid := s.Scan(text, &Node{Role: Wanted})
		if valid != json.Valid(text) && !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Infinity")) {
			t.Fatalf("%.200q: valid is %t", text, valid)
		}
		if !valid {
			return
		}
		value := text[s.Hits[0].Start:s.Hits[0].End]
		if !bytes.Equal(value, bytes.TrimSpace(text)) {
			t.Errorf("%q: the value is %q", text, value)
		}
		var want string
		if value[0] == '"' && json.Unmarshal(text, &want) == nil {
			if got := AppendUnquoted(nil, value[1:len(value)-1]); utf8.Valid(text) && string(got) != want {
				t.Errorf("%q is %q, want %q", text, got, want)
			}
		}
	})
}

func TestEveryOneByteChangeIsJudgedAsTheLibraryDoes(t *testing.T) {
	var s, learned Scanner
	learned.Scan([]byte(logLine), nil)
	learned.learn()
	learned.shapes.learned = mostLearned
	for at := range len(logLine) {
		for _, c := range []byte("\x00\x1f \"\\,:{}[]0-.ex\x7f\x80") {
			text := []byte(logLine)
			text[at] = c
			for _, text := range [][]byte{text, text[:at+1]} {
				s.shapes.warmup, learned.shapes.missed = 0, 0
				if got := s.Scan(text, nil); got != json.Valid(text) || got != learned.Scan(text, nil) {
					t.Fatalf("%q: valid is %t", text, got)
				}
			}
		}
	}
}

func FuzzShape(f *testing.F) {
	f.Add(logLine, strings.Replace(logLine, `"info"`, `-1.5e3`, 1))
	f.Add(`{"a":{"b":"x"} , "c":[1,2]}`, `{"a":{"b":"\n"} , "c":[true,"2"]}`)
	f.Add(`{"a":1}`, `{"a":{}}`)
	f.Add(`{"a":1}`, `{"a":1`)
	f.Add(`7`, `7 `)
	f.Add(`[]`, `[]`)
	root := sampleRoot()
	f.Fuzz(func(t *testing.T, first, second string) {
		var learned, fresh Scanner
		if !learned.Scan([]byte(first), root) {
			t.Skip()
		}
		learned.learn()
		if learned.shapes.learned < mostLearned && !learned.followPortably() {
			t.Errorf("%q does not have its own shape", first)
		}
		text := []byte(second + first + logLine)[:len(second)] // what follows a text must not count
		valid := learned.Scan(text, root)
		if valid != fresh.Scan([]byte(second), root) || valid && !sameHits(text, learned.Hits, fresh.Hits) {
			t.Errorf("after %q, %q gives %t and %v; want %v", first, second, valid, learned.Hits, fresh.Hits)
		}
	})
}

func TestBothPathsMarkTheSameBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for round := range 200 {
		text, want := make([]byte, 32*random.IntN(9)), make([]byte, 32)
		wantHigh := false
		for i := range text {
			c := byte(random.IntN(128 << (round % 2)))
			text[i], wantHigh = c, wantHigh || c > 127
			if c < ' ' || c == '"' || c == '\\' {
				want[i/8] |= 1 << (i % 8)
			}
		}
		for _, mark := range []func(stops, text []byte) bool{markBlocks, markBlocksPortably} {
			got := make([]byte, 32)
			if high := mark(got, text); high != wantHigh || !bytes.Equal(got, want) {
				t.Fatalf("%q: got %x, %t; want %x, %t", text, got, high, want, wantHigh)
			}
		}
	}
}

func BenchmarkScan(b *testing.B) {
	for name, scan := range map[string]func(*Scanner) bool{
		"by shape":           (*Scanner).follow,
		"by shape, portably": (*Scanner).followPortably,
		"in full":            func(s *Scanner) bool { s.markStops(); return s.value(0, nil, 0) > 0 },
	} {
		b.Run(name, func(b *testing.B) {
			var s Scanner
			s.Scan([]byte(logLine), nil)
			s.learn()
			b.SetBytes(int64(len(logLine)))
			for b.Loop() {
				if !scan(&s) {
					b.Fatal("it was refused")
				}
			}
		})
	}
}

func TestATextMayEndInsideAString(t *testing.T) {
	long := `{"p":"` + strings.Repeat("y", 90) + `","q":"` + strings.Repeat("x", 400)
	for length := range 300 {
		for _, before := range []string{`{}`, `"` + strings.Repeat("x", 40) + `"`, `"` + strings.Repeat("x", 70) + `"`} {
			var s Scanner // whose memory the text before has sized
			if !s.Scan([]byte(before), nil) || s.Scan([]byte(long)[:length], nil) {
				t.Fatalf("%q or %q is misjudged", before, long[:length])
			}
		}
	}
}
