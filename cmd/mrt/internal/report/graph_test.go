package report

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/job"
)

func rows(in, out int64) *job.Rows { return &job.Rows{In: in, Out: &out} }

// joinInLoop is a pipeline that joins its rows with a second input in each round.
func joinInLoop() *job.Pipeline {
	joined := rows(1500, 1200)
	joined.Left, joined.Right = &job.Side{Rows: 300, Unmatched: new(int64(7))}, &job.Side{Rows: 1200}
	return &job.Pipeline{
		Steps: []job.Step{
			{Name: "pages", Kind: "read", Rows: rows(100, 100), Seconds: 0.5},
			{Name: "links", Kind: "read", Rows: rows(400, 400)},
			{Name: "rank", Kind: "loop", From: []string{"pages", "sum", "until"}, Rows: rows(100, 90)},
			{Name: "vote", Kind: "join", From: []string{"rank", "links"}, Loop: "rank", Rows: joined, Seconds: 2},
			{Name: "sum", Kind: "shuffle", From: []string{"vote"}, Loop: "rank", Rows: rows(1200, 280)},
			{Name: "moved", Kind: "gather", From: []string{"sum"}, Loop: "rank", Rows: rows(280, 3)},
			{Name: "until", From: []string{"moved"}, Loop: "rank", Rows: rows(3, 1)},
			{Name: strings.Repeat("write-", 16), Kind: "write", From: []string{"rank"}},
		},
		Loops: []job.Loop{{Step: "rank", Rounds: 3, Limit: 10}},
	}
}

func TestTheGraphShowsRowsAndTime(t *testing.T) {
	m := healthy(4, 2)
	m.Pipeline = joinInLoop()
	v := browse(t, m, "")
	for _, want := range []string{"vote 2.0 s 1,500 → 1,200 rows left 300, of which 7 unmatched right 1,200", "rank 100 → 90 rows 3 rounds", "… rows not counted"} {
		if !slices.ContainsFunc(v.Boxes, func(text string) bool { return strings.HasSuffix(text, want) }) {
			t.Errorf("no box says %q: %q", want, v.Boxes)
		}
	}
	if v.Arrows != 9 || v.Spilt > 0 {
		t.Errorf("%d arrows are drawn, want 9, and %d texts leave their boxes", v.Arrows, v.Spilt)
	}
}

func TestRowsFlowDownAndNoBoxesOverlap(t *testing.T) {
	for seed := range uint64(200) {
		random, p := rand.New(rand.NewPCG(seed, 0)), joinInLoop()
		for range random.IntN(40) {
			s := job.Step{Name: fmt.Sprint("step", len(p.Steps), strings.Repeat("x", random.IntN(20)))}
			for range random.IntN(3) {
				s.From = append(s.From, p.Steps[random.IntN(len(p.Steps))].Name)
			}
			p.Steps = append(p.Steps, s)
		}
		g := graphOf(p)
		for i, b := range g.Boxes {
			if b.X < 0 || b.Y < 0 || b.X+b.Width > g.Width || b.Y+b.Height > g.Height {
				t.Fatalf("seed %d: %s lies outside the picture", seed, b.Name)
			}
			for _, other := range g.Boxes[:i] {
				if b.Y == other.Y && b.X < other.X+other.Width && other.X < b.X+b.Width {
					t.Fatalf("seed %d: %s overlaps %s", seed, b.Name, other.Name)
				}
				if slices.Contains(b.From, other.Name) && b.Y <= other.Y+other.Height {
					t.Fatalf("seed %d: %s is not below %s", seed, b.Name, other.Name)
				}
			}
		}
	}
}

func TestAnEarlierReleasesPipelineIsListedWithoutAGraph(t *testing.T) {
	m := healthy(4, 2)
	m.Pipeline = &job.Pipeline{Steps: []job.Step{{Name: "read"}, {Name: "write"}}}
	page, err := Render(m, "")
	if text := string(page); err != nil || strings.Contains(text, "<svg") || !strings.Contains(text, "<code>write</code>") {
		t.Errorf("error %v, page:\n%s", err, page)
	}
}
