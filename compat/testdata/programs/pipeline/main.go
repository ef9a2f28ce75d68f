// Pipeline is built with each SDK that has pipelines. What it stores between its stages holds most kinds of field and aggregate.
package main

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"
	"time"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

func main() {
	flow.Serve(func(p *flow.Pipeline) {
		var params struct {
			Job string `toml:"job"`
		}
		p.Params(&params)
		switch params.Job {
		case "copy":
			flow.Write(readSales(p))
		case "spread":
			flow.Write(flow.Aggregate(inTowns(p), func(s *townSale) string { return s.Town }, (*spread).add))
		default:
			report(p)
		}
	})
}

// misbehave does what the file trouble/STEP-ROW says. No key covers that file, so a script can remove it and resume.
func misbehave(step string, row any) {
	switch trouble, _ := os.ReadFile(fmt.Sprintf("trouble/%s-%v", step, row)); strings.TrimSpace(string(trouble)) {
	case "fail":
		flow.Fail(errors.New("out of cheese"))
	case "wait":
		_ = os.WriteFile("trouble/waiting", nil, 0o666)
		time.Sleep(time.Hour)
	}
}

type sale struct {
	ID    int64
	Shop  string
	Price float64
	At    time.Time
	Note  *string
	Tags  []string
}

type shop struct{ Name, Town string }

type townSale struct {
	Town string
	Sale sale
}

type takings struct {
	Sales    agg.Count
	Noted    agg.Rate
	Sum      agg.Sum[float64]
	IDs      agg.Sum[int64]
	Mean     agg.Mean[float64]
	Least    agg.Min[float64]
	LastShop agg.Max[string]
	Latest   agg.MaxBy[int64, time.Time]
	Dearest  agg.Top[float64, int64]
}

func (t *takings) add(s *townSale) {
	t.Sales.Add(1)
	t.Noted.Add(s.Sale.Note != nil)
	t.Sum.Add(s.Sale.Price)
	t.IDs.Add(s.Sale.ID)
	t.Mean.Add(s.Sale.Price)
	t.Least.Add(s.Sale.Price)
	t.LastShop.Add(s.Sale.Shop)
	t.Latest.Add(s.Sale.At.Unix(), s.Sale.At)
	t.Dearest.Add(2, s.Sale.Price, s.Sale.ID)
}

type spread struct {
	Median agg.Median
	Tags   agg.Distinct
}

func (t *spread) add(s *townSale) {
	t.Median.Add(s.Sale.Price)
	for _, tag := range s.Sale.Tags {
		t.Tags.Add(tag)
	}
}

type town struct {
	Name    string
	Figures string
	Round   int
}

func readSales(p *flow.Pipeline) *flow.Rows[sale] {
	return flow.Filter(flow.Read[sale](p, "sales"), func(s *sale) bool {
		misbehave("read", s.ID)
		return true
	}).Named("check")
}

func inTowns(p *flow.Pipeline) *flow.Rows[townSale] {
	return flow.Join(readSales(p), flow.Read[shop](p, "shops"),
		func(s *sale) string { return s.Shop },
		func(s *shop) string { return s.Name },
		func(s *sale, in *shop) townSale {
			misbehave("join", s.ID)
			return townSale{in.Town, *s}
		})
}

func report(p *flow.Pipeline) {
	byTown := flow.Aggregate(inTowns(p), func(s *townSale) string { return s.Town }, (*takings).add)
	towns := flow.Map(byTown, func(k *flow.Keyed[string, takings]) (town, error) {
		misbehave("merged", k.Key)
		t := &k.Value
		figures := fmt.Sprintln(t.Sales.Value(), t.Noted.Value(), t.Sum.Value(), t.IDs.Value(), t.Mean.Value(), t.Least.Value(),
			t.LastShop.Value(), t.Latest.Value().Format(time.DateOnly), t.Dearest.Value())
		return town{Name: k.Key, Figures: strings.TrimSpace(figures)}, nil
	})
	end := flow.Loop(towns, 5, func(towns *flow.Rows[town]) (*flow.Rows[town], flow.Condition) {
		next := flow.Group(towns, func(t *town) string { return t.Name }, advance)
		round := flow.Total(next, func(most *agg.Max[int], t *town) { most.Add(t.Round) })
		return next, flow.Until(round, func(most *agg.Max[int]) bool { return most.Value() == 3 })
	})
	flow.Write(flow.Sort(end, func(t *town) string { return t.Name }))
}

func advance(_ string, towns iter.Seq[*town], emit func(town)) error {
	for t := range towns {
		misbehave("round", t.Round+1)
		emit(town{t.Name, t.Figures, t.Round + 1})
	}
	return nil
}
