// Pagerank ranks the pages of lines such as "from<TAB>to". A link that is given twice counts once.
package main

import (
	"errors"
	"math"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

const damping, tolerance = 0.85, 1e-9

type link struct{ From, To string }

type page struct {
	Name        string
	Links       int64
	Rank, Moved float64
}

// A vote gives a page some rank. Each page also sends itself one, with what it knows.
type vote struct {
	page
	share float64
}

type tally struct {
	Links         agg.Count
	Before, Share agg.Sum[float64]
}

type whole struct {
	Pages        agg.Count
	WithoutLinks agg.Sum[float64]
}

type ranked struct {
	Page string
	Rank float64
}

func main() { flow.Serve(pagerank) }

func pagerank(p *flow.Pipeline) {
	links := flow.Distinct(flow.Map(flow.Lines(p), parse))
	pages := count(flow.FlatMap(links, func(l *link, emit func(vote)) error {
		emit(vote{page: page{Name: l.From, Links: 1}})
		emit(vote{page: page{Name: l.To}})
		return nil
	}))
	size := flow.Total(pages, func(n *agg.Count, _ *flow.Keyed[string, tally]) { n.Add(1) })
	start := flow.Map(pages, func(k *flow.Keyed[string, tally]) (page, error) {
		return page{Name: k.Key, Links: k.Value.Links.Value(), Rank: 1 / float64(size.Get().Value())}, nil
	}).Using(size)
	end := flow.Loop(start, 1000, func(pages *flow.Rows[page]) (*flow.Rows[page], flow.Condition) {
		next := round(pages, links)
		moved := flow.Total(next, func(sum *agg.Sum[float64], p *page) { sum.Add(p.Moved) })
		return next, flow.Until(moved, func(sum *agg.Sum[float64]) bool { return sum.Value() < tolerance })
	})
	flow.Write(flow.Map(end, func(p *page) (ranked, error) { return ranked{p.Name, p.Rank}, nil }))
}

func round(pages *flow.Rows[page], links *flow.Rows[link]) *flow.Rows[page] {
	all := flow.Total(pages, func(w *whole, p *page) {
		w.Pages.Add(1)
		if p.Links == 0 {
			w.WithoutLinks.Add(p.Rank)
		}
	})
	own := flow.Map(pages, func(p *page) (vote, error) { return vote{page: *p}, nil })
	given := flow.Join(pages, links, func(p *page) string { return p.Name }, func(l *link) string { return l.From },
		func(p *page, l *link) vote { return vote{page{Name: l.To}, p.Rank / float64(p.Links)} })
	return flow.Map(count(flow.Union(own, given)), func(k *flow.Keyed[string, tally]) (page, error) {
		w, t := all.Get(), &k.Value
		rank := damping*t.Share.Value() + (1-damping+damping*w.WithoutLinks.Value())/float64(w.Pages.Value())
		return page{k.Key, t.Links.Value(), rank, math.Abs(rank - t.Before.Value())}, nil
	}).Using(all)
}

func count(votes *flow.Rows[vote]) *flow.Rows[flow.Keyed[string, tally]] {
	return flow.Aggregate(votes, func(v *vote) string { return v.Name }, func(t *tally, v *vote) {
		t.Links.Add(v.Links)
		t.Before.Add(v.Rank)
		t.Share.Add(v.share)
	})
}

func parse(line *string) (link, error) {
	from, to, ok := strings.Cut(*line, "\t")
	if !ok {
		return link{}, errors.New("a link is two pages with a tab between them")
	}
	return link{from, to}, nil
}
