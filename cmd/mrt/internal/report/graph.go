package report

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/job"
)

// A graph is a pipeline's steps, drawn from the top down. Its lengths are in pixels.
type graph struct {
	Width, Height float64
	Boxes         []*box
	Arrows        []arrow
}

// A box is one step.
type box struct {
	job.Step
	X, Y, Width, Height float64
	Title               string   // its name, shortened to fit
	Lines               []string // the lines under the title
	Time                string
	Share               float64 // of the slowest step's time, as a percentage
	Class               string
}

// An arrow carries rows or a side input from one step to another.
type arrow struct {
	Path  string
	Class string
	Label string
	X, Y  float64 // of the label
}

// A link is an arrow that has not been laid out yet.
type link struct {
	from, to int // indexes of boxes
	class    string
	label    string
}

func graphOf(p *job.Pipeline) *graph {
	if p == nil || !slices.ContainsFunc(p.Steps, func(s job.Step) bool { return len(s.From) > 0 }) { // the manifest of an earlier release has no links between steps
		return nil
	}
	steps, slowest := p.Outline(), 0.0
	for _, s := range steps {
		slowest = max(slowest, s.Seconds)
	}
	g := new(graph)
	for _, s := range steps {
		g.Boxes = append(g.Boxes, boxOf(s, p, slowest))
	}
	g.arrange(linksOf(steps))
	return g
}

func boxOf(s job.Step, p *job.Pipeline, slowest float64) *box {
	const longestTitle, characterWidth, lineHeight, padding = 26, 7.3, 17, 12
	b := &box{Step: s, Title: s.Name, Lines: []string{rowsLine(s)}, Share: share(s.Seconds, slowest), Class: s.Kind}
	if len(b.Title) > longestTitle { // names are ASCII
		b.Title = b.Title[:longestTitle-1] + "…"
	}
	if s.Seconds > 0 {
		b.Time = duration(s.Seconds)
	}
	if s.Rows != nil && s.Rows.Left != nil {
		b.Lines = append(b.Lines, "left "+s.Rows.Left.String(), "right "+s.Rows.Right.String())
	}
	for _, loop := range p.Loops {
		if loop.Step == s.Name && s.Kind == string(wire.Loop) {
			b.Lines = append(b.Lines, count(loop.Rounds, "round"))
		}
	}
	if s.Loop != "" {
		b.Class += " repeated"
	}
	characters := len([]rune(b.Title)) + len("  ") + max(len(b.Time), len("0.0 s"))
	for _, line := range b.Lines {
		characters = max(characters, len([]rune(line)))
	}
	b.Width, b.Height = max(float64(characters)*characterWidth+2*padding, 150), float64(len(b.Lines)+1)*lineHeight+18
	return b
}

func rowsLine(s job.Step) string {
	switch r := s.Rows; {
	case r == nil:
		return "rows not counted"
	case r.Out == nil:
		return count(r.In, "row") + " in"
	case r.In == *r.Out:
		return count(r.In, "row")
	}
	return fmt.Sprintf("%s → %s", humanize.Comma(s.Rows.In), count(*s.Rows.Out, "row"))
}

// These are the CSS classes of links. A link that carries plain rows has none.
const (
	sideInput = "side"
	backEdge  = "back"
)

// linksOf lists the links into each step. The rows that follow a loop come from the step that ends its rounds, so that they are drawn below those.
func linksOf(steps []job.Step) (links []link) {
	index := func(name string) int { return slices.IndexFunc(steps, func(s job.Step) bool { return s.Name == name }) }
	for to, s := range steps {
		for port, name := range s.From {
			l := link{from: index(name), to: to}
			from := steps[l.from]
			if from.Kind == string(wire.Loop) && s.Loop != from.Name && s.Name != from.Name {
				l.from, l.label = index(from.From[wire.LoopNext]), "last round"
			}
			switch {
			case s.Kind == string(wire.Loop) && port != wire.LoopStart:
				l.class, l.label = backEdge, [...]string{wire.LoopNext: "next round", wire.LoopDone: "done?"}[port]
			case s.Kind == string(wire.Join):
				l.label = [...]string{wire.Left: "left", wire.Right: "right"}[port]
			}
			links = append(links, l)
		}
		for _, name := range s.Uses {
			links = append(links, link{from: index(name), to: to, class: sideInput})
		}
	}
	return links
}
