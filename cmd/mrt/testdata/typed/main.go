// Command typed is the scripts' pipeline. It reads sales, and params.job chooses what it makes of them.
//
// A script gets other code without a build by appending a letter to the binary:
//
//	m  is mended, and fails on no sale
//	f  is mended, and has a filter that drops the shop "south"
//	t  is mended, and totals have another field
//	s  is mended, and sorts its totals
//	d  is mended, and its loop deposits twice as much
package main

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"time"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

type sale struct {
	Shop  string
	Item  string
	Cents int
}

type shopKey struct{ Shop string }

type totals struct {
	Sales agg.Count
	Cents agg.Sum[int]
}

type widerTotals struct {
	Sales agg.Count
	Cents agg.Sum[int]
	Most  agg.Max[int]
}

type params struct {
	Job string `toml:"job"`
	// Wait names an item at which the step "check" makes the file "waiting", and waits for "proceed".
	Wait string `toml:"wait"`
	// Fail names a step of graphs.go that fails unless it is mended.
	Fail string `toml:"fail"`
	// The loop takes Rounds rounds, of at most Limit. Its step "settle" fails in round At, or waits if it is not to fail.
	Rounds int `toml:"rounds"`
	Limit  int `toml:"limit"`
	At     int `toml:"at"`
}

func main() { flow.Serve(build) }

func build(p *flow.Pipeline) {
	var params params
	p.Params(&params)
	if build := copies[params.Job]; build != nil {
		build(p)
		return
	}
	edition := edition()
	mended := strings.ContainsRune("mftsd", edition)
	sales := flow.Read[sale](p)
	if edition == 'f' {
		sales = flow.Filter(sales, func(s *sale) bool { return s.Shop != "south" })
	}
	sales = flow.FlatMap(sales, func(s *sale, emit func(sale)) error {
		emit(*s) // before it fails, so that skipping has something to take back
		if s.Item == params.Wait {
			return wait()
		}
		if s.Cents < 0 && !mended {
			return errors.New("the price is negative")
		}
		return nil
	}).Named("check")
	g := graph{params, sales, mended, edition}
	switch params.Job {
	case "savings":
		g.savings()
	case "shares":
		g.shares()
	case "branches":
		g.branches()
	case "books":
		g.books(p)
	default:
		write(p, sales, params.Job, edition)
	}
}

func write(p *flow.Pipeline, sales *flow.Rows[sale], job string, edition rune) {
	shop := func(s *sale) shopKey { return shopKey{s.Shop} }
	cents := func(t *flow.Keyed[shopKey, totals]) int { return int(t.Value.Cents.Value()) }
	total := func() *flow.Rows[flow.Keyed[shopKey, totals]] {
		return flow.Aggregate(sales, shop, func(t *totals, s *sale) { t.Sales.Add(1); t.Cents.Add(s.Cents) }).Named("totals")
	}
	switch {
	case edition == 't':
		flow.Write(flow.Aggregate(sales, shop, func(t *widerTotals, s *sale) { t.Sales.Add(1); t.Cents.Add(s.Cents); t.Most.Add(s.Cents) }).Named("totals"))
	case job == "ranking" || edition == 's':
		flow.Write(flow.Sort(total(), cents))
	case job == "totals":
		flow.Write(total())
	case job == "counts":
		flow.Write(flow.Map(total(), func(*flow.Keyed[shopKey, totals]) (int, error) { return 0, errors.New("no luck") }).Named("unlucky"))
	case job == "best":
		flow.Write(flow.Top(total(), 2, cents))
	case job == "copy":
		flow.Write(sales)
	case job == "firsts":
		flow.Write(flow.DistinctBy(sales, shop))
	case job == "baskets":
		flow.Write(baskets(p, flow.Distinct(sales), edition == 'm'))
	default:
		flow.Fail(fmt.Errorf("there is no job %q", job))
	}
}

type basket struct{ Shop, Items string }

// baskets lists each shop's items, the cheapest first. Unless it is mended, it fails on the item "poison".
func baskets(p *flow.Pipeline, sales *flow.Rows[sale], mended bool) *flow.Rows[basket] {
	counter := p.Counter("baskets")
	return flow.GroupSorted(sales, func(s *sale) string { return s.Shop }, func(s *sale) int { return s.Cents },
		func(shop string, sales iter.Seq[*sale], emit func(basket)) error {
			var items []string
			for s := range sales {
				if s.Item == "poison" && !mended {
					return errors.New("poisoned")
				}
				items = append(items, s.Item)
			}
			counter.Add(1)
			emit(basket{shop, strings.Join(items, " ")})
			return nil
		}).Named("baskets")
}

func wait() error {
	if err := os.WriteFile("waiting", nil, 0o666); err != nil {
		return err
	}
	for {
		if _, err := os.Stat("proceed"); err == nil {
			return nil
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func edition() rune {
	self, err := os.Open(os.Args[0])
	if err != nil {
		panic(err)
	}
	defer self.Close()
	var last [1]byte
	if _, err := self.Seek(-1, io.SeekEnd); err != nil {
		panic(err)
	}
	if _, err := self.Read(last[:]); err != nil {
		panic(err)
	}
	return rune(last[0])
}

type origin struct {
	Tag  string `mrt:",tag"`
	Shop string
}

// origins shows each sale's input, with the side file "note" and the variable MARK.
func origins(p *flow.Pipeline) *flow.Rows[string] {
	note := flow.Setup(p, func(t *sdk.Task) ([]byte, error) {
		f, err := t.Open("note")
		if err != nil {
			return nil, err
		}
		defer f.Close()
		return io.ReadAll(f)
	})
	return flow.Map(flow.Read[origin](p), func(o *origin) (string, error) {
		return fmt.Sprint(o.Tag, " ", o.Shop, " ", strings.TrimSpace(string(note())), " ", os.Getenv("MARK")), nil
	})
}
