package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Boxes are drawn in layers, so that rows flow downwards. An arrow that skips layers gets a narrow vertex of its own in each, so it
// crosses no box. The arrow back into a loop is laid out as if it pointed the other way.

const (
	layerGap  = 40
	vertexGap = 22
	margin    = 14
)

// A vertex is the position in a layer of a box, or of an arrow that passes through the layer.
type vertex struct {
	box          *box // nil for an arrow
	layer        int
	x, width     float64 // x is its middle
	above, below []*vertex
}

// arrange positions the boxes, and draws the links.
func (g *graph) arrange(links []link) {
	vertices, routes := g.route(links)
	var layers [][]*vertex
	for _, p := range vertices {
		for len(layers) <= p.layer {
			layers = append(layers, nil)
		}
		layers[p.layer] = append(layers[p.layer], p)
	}
	align(layers)
	left := slices.MinFunc(vertices, func(a, b *vertex) int { return cmp.Compare(a.x-a.width/2, b.x-b.width/2) })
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

// route returns all vertices, and for each link those that it passes from the top down.
func (g *graph) route(links []link) (vertices []*vertex, routes [][]*vertex) {
	for _, b := range g.Boxes {
		vertices = append(vertices, &vertex{box: b, width: b.Width})
	}
	assignLayers(vertices, links)
	for _, l := range links {
		top, bottom := vertices[l.from], vertices[l.to]
		if top.layer > bottom.layer {
			top, bottom = bottom, top
		}
		route := []*vertex{top}
		for layer := top.layer + 1; layer < bottom.layer; layer++ {
			vertices = append(vertices, &vertex{layer: layer, width: 8})
			route = append(route, vertices[len(vertices)-1])
		}
		route = append(route, bottom)
		for i := 1; i < len(route) && top != bottom; i++ {
			route[i].above, route[i-1].below = append(route[i].above, route[i-1]), append(route[i-1].below, route[i])
		}
		routes = append(routes, route)
	}
	return vertices, routes
}

// assignLayers puts each step below all that feed it, and a step that nothing feeds just above the first that it feeds.
func assignLayers(steps []*vertex, links []link) {
	forward := slices.DeleteFunc(slices.Clone(links), func(l link) bool { return l.class == backEdge || l.from == l.to })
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

// align moves each vertex towards the mean of its neighbours in the next layer, in sweeps up and down. That also removes most crossings.
func align(layers [][]*vertex) {
	const sweeps = 6
	for _, layer := range layers {
		spread(layer, func(*vertex) []*vertex { return nil })
	}
	for range sweeps {
		for _, layer := range slices.Backward(layers) {
			spread(layer, func(p *vertex) []*vertex { return p.below })
		}
		for _, layer := range layers {
			spread(layer, func(p *vertex) []*vertex { return p.above })
		}
	}
}

// spread sorts a layer by the positions that its vertices' neighbours pull them to, and then pushes overlapping ones apart, evenly
// to both sides.
func spread(layer []*vertex, neighbours func(*vertex) []*vertex) {
	for _, p := range layer {
		if others := neighbours(p); len(others) > 0 {
			p.x = 0
			for _, other := range others {
				p.x += other.x / float64(len(others))
			}
		}
	}
	slices.SortStableFunc(layer, func(a, b *vertex) int { return cmp.Compare(math.Round(a.x), math.Round(b.x)) })
	pushedRight, pushedLeft := make([]float64, len(layer)), make([]float64, len(layer))
	distance := func(i int) float64 { return (layer[i].width+layer[i+1].width)/2 + vertexGap }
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
func draw(l link, route []*vertex, all [][]*vertex, edges [][2]float64) arrow {
	top, bottom := route[0], route[len(route)-1]
	if top == bottom { // a loop that passes its rows on unchanged
		b := top.box
		return arrow{Path: fmt.Sprintf("M%.1f %.1fc12 0 12 16 1 16", b.X+b.Width, b.Y+12), Class: l.class}
	}
	x := anchor(route, all, func(r []*vertex) (own, next *vertex) { return r[0], r[1] })
	var path strings.Builder
	fmt.Fprintf(&path, "M%.1f %.1f", x, top.box.Y+top.box.Height)
	a := arrow{Class: l.class, Label: l.label}
	for _, p := range route[1:] {
		next, from, to := p.x, edges[p.layer-1][1], edges[p.layer][0]
		if p == bottom {
			next = anchor(route, all, func(r []*vertex) (own, next *vertex) { return r[len(r)-1], r[len(r)-2] })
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

// anchor returns where a route meets a box. The routes that end at one edge of the box are spaced evenly along it, from left to
// right as they arrive.
func anchor(route []*vertex, all [][]*vertex, end func([]*vertex) (own, next *vertex)) float64 {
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
