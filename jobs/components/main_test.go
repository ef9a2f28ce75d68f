package main

import (
	"fmt"
	"maps"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

func unionFind(edges [][2]int64) string {
	parent := map[int64]int64{}
	root := func(n int64) int64 {
		for parent[n] != n {
			n = parent[n]
		}
		return n
	}
	for _, e := range edges {
		parent[e[0]], parent[e[1]] = e[0], e[1]
	}
	for _, e := range edges {
		a, b := root(e[0]), root(e[1])
		parent[max(a, b)] = min(a, b)
	}
	var text strings.Builder
	for _, n := range slices.Sorted(maps.Keys(parent)) {
		fmt.Fprintf(&text, "%d\t%d\n", n, root(n))
	}
	return text.String()
}

// check compares the job with union-find, and returns its rounds.
func check(t *testing.T, options flowtest.Options, edges [][2]int64) int {
	t.Helper()
	var files [2]strings.Builder
	for i, e := range edges {
		fmt.Fprintf(&files[i%2], "%d\t%d\n", e[0], e[1])
	}
	got, err := options.Run(components, flowtest.Lines(files[0].String()), flowtest.Lines(files[1].String()))
	if err != nil {
		t.Fatal(err)
	}
	if want := unionFind(edges); got.Text != want {
		t.Fatalf("%v: got\n%swant\n%s", edges, got.Text, want)
	}
	return got.Rounds["stars"]
}

func TestAgreesWithUnionFind(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	graphs := [][][2]int64{nil, {{5, 5}}, {{math.MaxInt64, math.MinInt64}, {0, math.MaxInt64}}}
	for nodes := int64(2); nodes < 100; nodes += 1 + nodes/8 {
		edges := make([][2]int64, 1+random.Int64N(2*nodes))
		for i := range edges {
			edges[i] = [2]int64{random.Int64N(nodes) - nodes/2, random.Int64N(nodes) - nodes/2}
		}
		graphs = append(graphs, edges)
	}
	for _, edges := range graphs {
		check(t, flowtest.Options{}, edges)
		check(t, flowtest.Options{LookupSize: 1}, edges)
	}
}

func TestAPathTakesLogarithmicRounds(t *testing.T) {
	for _, nodes := range []int{32, 1024} {
		shuffled := rand.New(rand.NewPCG(3, 4)).Perm(nodes)
		for name, label := range map[string]func(i int) int{
			"ordered":       func(i int) int { return i },
			"reversed":      func(i int) int { return -i },
			"zigzag":        func(i int) int { return i * (i%2*2 - 1) },
			"bits reversed": func(i int) int { return int(bits.Reverse16(uint16(i))) },
			"random":        func(i int) int { return shuffled[i] },
		} {
			var edges [][2]int64
			for i := 1; i < nodes; i++ {
				edges = append(edges, [2]int64{int64(label(i - 1)), int64(label(i))})
			}
			rounds, limit := check(t, flowtest.Options{}, edges), bits.Len(uint(nodes))+1
			t.Logf("%d nodes, %s: %d rounds", nodes, name, rounds)
			if rounds < 1 || rounds > limit {
				t.Errorf("want 1 to %d rounds", limit)
			}
		}
	}
}

func TestRefusesOtherLines(t *testing.T) {
	for _, line := range []string{"1", "1 2", "a\t2", "1\t2\t3", "1\t9223372036854775808"} {
		if _, err := flowtest.Run(components, flowtest.Lines(line)); err == nil {
			t.Errorf("%q gave no error", line)
		}
	}
}
