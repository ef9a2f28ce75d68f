package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Boxes are drawn in layers, so that rows flow downwards. An arrow that skips layers gets a narrow place of
// its own in each, so it crosses no box. A loop's way back is laid out like an arrow the other way.

const (
	layerGap = 40
	placeGap = 22
	margin   = 14
)

// A place is where a box, or an arrow on its way, lies in a layer.
type place struct {
	box          *box // nil for an arrow
	layer        int
	x, width     float64 // x is its middle
	above, below []*place
}

// arrange gives the boxes their places, and draws the links.
func (g *graph) arrange(links []link) {
	places, routes := g.route(links)
	var layers [][]*place
	for _, p := range places {
		for len(layers) <= p.layer {
			layers = append(layers, nil)
		}
		layers[p.layer] = append(layers[p.layer], p)
	}
	align(layers)
	left := slices.MinFunc(places, func(a, b *place) int { return cmp.Compare(a.x-a.width/2, b.x-b.width/2) })
	shift := margin - (left.x - left.width/2)
	edges := make([][2]float64, len(layers)) // the top and the bottom of each
	y := float64(margin)
	for i, layer := range layers {
		height := 0.0
		for _, p := range layer {
			p.x += shift
			g.Width = max(g.Width, p.x+p.width/2+margin)
			if b := p.box; b != nil {
				b.X, b.Y, height = p.x-b.Width/2, y, max(height, b.Height)
			}
		}
		edges[i], g.Height = [2]float64{y, y + height}, y+height+margin
		y += height + layerGap
	}
	for i, l := range links {
		g.Arrows = append(g.Arrows, draw(l, routes[i], routes, edges))
	}
}

// route returns all places, and for each link those that it passes from the top down.
func (g *graph) route(links []link) (places []*place, routes [][]*place) {
	for _, b := range g.Boxes {
		places = append(places, &place{box: b, width: b.Width})
	}
	assignLayers(places, links)
	for _, l := range links {
		top, bottom := places[l.from], places[l.to]
		if top.layer > bottom.layer {
			top, bottom = bottom, top
		}
		route := []*place{top}
		for layer := top.layer + 1; layer < bottom.layer; layer++ {
			places = append(places, &place{layer: layer, width: 8})
			route = append(route, places[len(places)-1])
		}
		route = append(route, bottom)
		for i := 1; i < len(route) && top != bottom; i++ {
			route[i].above, route[i-1].below = append(route[i].above, route[i-1]), append(route[i-1].below, route[i])
		}
		routes = append(routes, route)
	}
	return places, routes
}

// assignLayers puts each step below all that feed it, and a step that nothing feeds just above the first that it feeds.
func assignLayers(steps []*place, links []link) {
	forward := slices.DeleteFunc(slices.Clone(links), func(l link) bool { return l.class == wayBack || l.from == l.to })
	for changed, passes := true, 0; changed && passes < len(steps); passes++ {
		changed = false
		for _, l := range forward {
			if steps[l.to].layer <= steps[l.from].layer {
				steps[l.to].layer, changed = steps[l.from].layer+1, true
			}
		}
	}
	for i, step := range steps {
		var fed []int
		for _, l := range forward {
			if l.from == i {
				fed = append(fed, steps[l.to].layer)
			}
		}
		if step.layer == 0 && fed != nil {
			step.layer = slices.Min(fed) - 1
		}
	}
}

// align moves each place towards the mean of its neighbours in the next layer, in sweeps down and up. That also sorts out most crossings.
func align(layers [][]*place) {
	const sweeps = 6
	for _, layer := range layers {
		spread(layer, func(*place) []*place { return nil })
	}
	for range sweeps {
		for _, layer := range slices.Backward(layers) {
			spread(layer, func(p *place) []*place { return p.below })
		}
		for _, layer := range layers {
			spread(layer, func(p *place) []*place { return p.above })
		}
	}
}

// spread sorts a layer by where its places would like to be, and then parts those that overlap, evenly to both sides.
func spread(layer []*place, neighbours func(*place) []*place) {
	for _, p := range layer {
		if others := neighbours(p); len(others) > 0 {
			p.x = 0
			for _, other := range others {
				p.x += other.x / float64(len(others))
			}
		}
	}
	slices.SortStableFunc(layer, func(a, b *place) int { return cmp.Compare(math.Round(a.x), math.Round(b.x)) })
	pushedRight, pushedLeft := make([]float64, len(layer)), make([]float64, len(layer))
	distance := func(i int) float64 { return (layer[i].width+layer[i+1].width)/2 + placeGap }
	for i, p := range layer {
		pushedRight[i] = p.x
		if i > 0 {
			pushedRight[i] = max(p.x, pushedRight[i-1]+distance(i-1))
		}
	}
	for i, p := range slices.Backward(layer) {
		pushedLeft[i] = p.x
		if i < len(layer)-1 {
			pushedLeft[i] = min(p.x, pushedLeft[i+1]-distance(i))
		}
	}
	for i, p := range layer {
		p.x = (pushedRight[i] + pushedLeft[i]) / 2
	}
}

// draw returns a link's arrow, given its own route and those of all.
func draw(l link, route []*place, all [][]*place, edges [][2]float64) arrow {
	top, bottom := route[0], route[len(route)-1]
	if top == bottom { // a loop that passes its rows on unchanged
		b := top.box
		return arrow{Path: fmt.Sprintf("M%.1f %.1fc12 0 12 16 1 16", b.X+b.Width, b.Y+12), Class: l.class}
	}
	x := anchor(route, all, func(r []*place) (own, next *place) { return r[0], r[1] })
	var path strings.Builder
	fmt.Fprintf(&path, "M%.1f %.1f", x, top.box.Y+top.box.Height)
	a := arrow{Class: l.class, Label: l.label}
	for _, p := range route[1:] {
		next, from, to := p.x, edges[p.layer-1][1], edges[p.layer][0]
		if p == bottom {
			next = anchor(route, all, func(r []*place) (own, next *place) { return r[len(r)-1], r[len(r)-2] })
		}
		fmt.Fprintf(&path, "V%.1fC%.1f %.1f %.1f %.1f %.1f %.1f", from, x, (from+to)/2+4, next, (from+to)/2-10, next, to)
		if p == bottom {
			a.X, a.Y = (x+next)/2, (from+to)/2
		}
		x = next
	}
	a.Path = path.String()
	return a
}

// anchor shares the edge of a box out among the routes that end there, in the order in which they come.
func anchor(route []*place, all [][]*place, end func([]*place) (own, next *place)) float64 {
	own, next := end(route)
	before, count, passed := 0, 0, false
	for _, other := range all {
		passed = passed || &other[0] == &route[0]
		if at, from := end(other); at == own && from != own {
			count++
			if from.x < next.x || from.x == next.x && !passed {
				before++
			}
		}
	}
	return own.box.X + own.width*(float64(before)+0.5)/float64(count)
}
