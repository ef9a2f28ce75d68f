package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

func powerIteration(links []link) map[string]float64 {
	targets := map[string]map[string]bool{}
	for _, l := range links {
		targets[l.From], targets[l.To] = map[string]bool{}, map[string]bool{}
	}
	for _, l := range links {
		targets[l.From][l.To] = true
	}
	n, ranks := float64(len(targets)), map[string]float64{}
	for name := range targets {
		ranks[name] = 1 / n
	}
	for range 200 {
		next, spread := map[string]float64{}, 0.15
		for from, all := range targets {
			if len(all) == 0 {
				spread += 0.85 * ranks[from]
			}
			for to := range all {
				next[to] += 0.85 * ranks[from] / float64(len(all))
			}
		}
		for name := range targets {
			ranks[name] = next[name] + spread/n
		}
	}
	return ranks
}

func TestAgreesWithPowerIteration(t *testing.T) {
	// Pages from 40 on have no links, and pages below 5 get none.
	random, web := rand.New(rand.NewPCG(1, 2)), []link{}
	for range 150 {
		web = append(web, link{fmt.Sprint(random.IntN(40)), fmt.Sprint(5 + random.IntN(55))})
	}
	for name, links := range map[string][]link{
		"no links":        nil,
		"a link to self":  {{"a", "a"}},
		"a swinging pair": {{"a", "b"}, {"b", "a"}, {"c", "a"}},
		"repeated links":  append(web, web[:30]...),
	} {
		var files [2]strings.Builder
		for i, l := range links {
			fmt.Fprintf(&files[2*i/len(links)], "%s\t%s\n", l.From, l.To)
		}
		want := powerIteration(links)
		for _, options := range []flowtest.Options{{}, {LookupSize: 1}} {
			got, err := options.Run(pagerank, flowtest.Lines(files[0].String()), flowtest.Lines(files[1].String()))
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			rows, off := flowtest.RowsOf[ranked](got), 0.0
			for _, row := range rows {
				off += math.Abs(row.Rank - want[row.Page])
			}
			if len(rows) != len(want) || off > 1e-8 || math.IsNaN(off) {
				t.Errorf("%s, LookupSize %d: got %v, want %v", name, options.LookupSize, rows, want)
			}
		}
	}
}

func TestRefusesALineWithoutATab(t *testing.T) {
	if _, err := flowtest.Run(pagerank, flowtest.Lines("a b")); err == nil {
		t.Error("got no error")
	}
}
