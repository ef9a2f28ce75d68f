package jsonscan

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var sampleScalars = []string{
	`0`, `-0`, `7`, `-12.50`, `1e9`, `2E-3`, `0.1e+2`, `12345678901234567890`, `true`, `false`, `null`, `""`, `"x"`, `"é"`,
	`"a\"b\\"`, `"\u00e9\n"`, `"` + strings.Repeat("y", 31) + `"`, `"` + strings.Repeat("z", 70) + `\t"`,
}

func randomValue(random *rand.Rand, depth int) string {
	var items []string
	kind := random.IntN(2 + 2*depth*depth)
	for i := random.IntN(3); kind < 2 && i > 0 && depth < 3; i-- {
		name := []string{`"a":`, `"c": `, `"` + strings.Repeat("n", 27) + `":`}[random.IntN(3)]
		items = append(items, name[:kind*len(name)]+randomValue(random, depth+1))
	}
	if kind < 2 {
		return "[{"[kind:kind+1] + strings.Join(items, ",") + "]}"[kind:kind+1]
	}
	return sampleScalars[random.IntN(len(sampleScalars))]
}

func sampleRoot() *Node {
	root := &Node{Role: Parent, Each: &Node{Role: Wanted, Slot: 1}}
	for i, n := range []*Node{root.Member("a"), root.Member("a").Member("a"), root.Member("c"), root.Member("c").Member("1"), root.Member("level")} {
		n.Role, n.Slot = Wanted, int32(2+i)
	}
	return root
}

func sameHits(text []byte, a, b []Hit) bool {
	return slices.EqualFunc(a, b, func(a, b Hit) bool {
		return a.Slot == b.Slot && a.Start == b.Start && a.End == b.End && (text[a.Start] != '"' || a.Escaped == b.Escaped)
	})
}

func TestShapesGiveWhatAFullScanGives(t *testing.T) {
	random, root, followed := rand.New(rand.NewPCG(1, 0)), sampleRoot(), 0
	for range 100 {
		learned := Scanner{shapes: shapeGraph{root: root, warmup: warmupTexts}, Hits: make([]Hit, 0, 64)}
		for range 1000 {
			text := []byte(randomValue(random, 0))
			if at := random.IntN(3 * len(text)); at < len(text) {
				const odd = "\x00 \"\\,:{}[]01-+.eux\x80"
				text = slices.Replace(text, at, at+random.IntN(2), []byte{odd[random.IntN(len(odd))]}[:random.IntN(2)]...)
			}
			text = append(text, strings.Repeat([]string{"0", `"`, "}", "e", "]"}[random.IntN(5)], Padding)...)[:len(text)]
			var fresh Scanner
			valid := fresh.Scan(text, root)
			if valid != json.Valid(text) {
				t.Fatalf("%q: valid is %t", text, valid)
			}
			for _, follow := range []func() bool{learned.follow, learned.followPortably} {
				learned.load(text)
				if len(learned.shapes.edges) > 0 && follow() {
					followed++
					if !valid || !sameHits(text, learned.Hits, fresh.Hits) || learned.ASCII && !fresh.ASCII {
						t.Fatalf("%q gives %v; want %t and %v", text, learned.Hits, valid, fresh.Hits)
					}
				}
			}
			if learned.Scan(text, root) != valid || valid && !sameHits(text, learned.Hits, fresh.Hits) {
				t.Fatalf("%q gives %v; want %t and %v", text, learned.Hits, valid, fresh.Hits)
			}
		}
	}
	if followed < 50_000 {
		t.Errorf("only %d scans followed a shape", followed)
	}
}

func TestMembersInAnyOrderNeedFewLessons(t *testing.T) {
	random, root := rand.New(rand.NewPCG(1, 0)), sampleRoot()
	var s Scanner
	for range 5000 {
		members := []string{`"a":{"a":"x","b":2}`, `"b":null`, `"d":[` + strings.Repeat("1,", random.IntN(9)) + `1]`, `"level":"info"`}
		for i, scalar := range sampleScalars[:4] {
			members = append(members, fmt.Sprintf(`"m%d":%s`, i, strings.Replace(scalar, "0", sampleScalars[random.IntN(len(sampleScalars))], 1-min(i, 1))))
		}
		random.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
		if text := "{" + strings.Join(members[random.IntN(4):], ",") + "}"; !s.Scan([]byte(text), root) {
			t.Fatal(text)
		}
	}
	if s.shapes.learned == 0 || s.shapes.learned > 100 {
		t.Errorf("it took %d lessons", s.shapes.learned)
	}
}

func TestNamesThatAreDataAreNotLearntForLong(t *testing.T) {
	var s Scanner
	for i := range 2 * trialTexts {
		s.Scan(fmt.Appendf(nil, `{"user%d":1}`, i), nil)
	}
	if len(s.shapes.edges) > 0 {
		t.Errorf("it still tries %d edges", len(s.shapes.edges))
	}
}
