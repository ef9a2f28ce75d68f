package main

import (
	"bufio"
	"errors"
	"fmt"
	"iter"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
)

// A graph builds the jobs that are no plain chain of steps.
type graph struct {
	params
	sales   *flow.Rows[sale]
	mended  bool
	edition rune
}

type account struct {
	Shop         string
	Round, Cents int
}

func (g graph) failure(step string) error {
	if g.Fail == step && !g.mended {
		return errors.New("no luck")
	}
	return nil
}

func (g graph) accounts() *flow.Rows[account] {
	sums := flow.Aggregate(g.sales, func(s *sale) string { return s.Shop }, func(sum *agg.Sum[int], s *sale) { sum.Add(s.Cents) }).Named("totals")
	return flow.Map(sums, func(k *flow.Keyed[string, agg.Sum[int]]) (account, error) {
		return account{Shop: k.Key, Cents: int(k.Value.Value())}, nil
	}).Named("open")
}

func shopOf(a *account) string { return a.Shop }

// savings adds each shop's total to its account again in each round.
func (g graph) savings() {
	accounts, times := g.accounts(), 1
	if g.edition == 'd' {
		times = 2
	}
	end := flow.Loop(accounts, g.Limit, func(before *flow.Rows[account]) (*flow.Rows[account], flow.Condition) {
		raised := flow.Join(before, accounts, shopOf, shopOf, func(a, total *account) account {
			return account{a.Shop, a.Round + 1, a.Cents + times*total.Cents}
		}).Named("deposit")
		settled := flow.Group(raised, shopOf, g.settle).Named("settle")
		latest := flow.Total(settled, func(round *agg.Max[int], a *account) { round.Add(a.Round) }).Named("latest")
		return settled, flow.Until(latest, func(round *agg.Max[int]) bool { return round.Value() >= g.Rounds })
	}).Named("years")
	flow.Write(flow.Map(end, func(a *account) (account, error) { return *a, g.failure("present") }).Named("present"))
}

func (g graph) settle(_ string, accounts iter.Seq[*account], emit func(account)) (err error) {
	for a := range accounts {
		emit(*a)
		if a.Round == g.At && g.Fail == "" {
			err = wait()
		} else if a.Round == g.At {
			err = g.failure("settle")
		}
	}
	return err
}

type share struct {
	Item    string
	Percent int
}

// shares gives each sale's share of its shop's total.
func (g graph) shares() {
	joined := flow.Join(g.sales, g.accounts(), func(s *sale) string { return s.Shop }, shopOf, func(s *sale, a *account) share {
		return share{s.Item, 100 * s.Cents / a.Cents}
	}).Named("match")
	flow.Write(flow.Map(joined, func(s *share) (share, error) {
		if s.Item == "fig" {
			return *s, g.failure("present")
		}
		return *s, nil
	}).Named("present"))
}

// books writes the sales, the dear ones and the accounts, and a file of its own for each shop.
func (g graph) books(p *flow.Pipeline) {
	flow.Write(g.sales)
	items := flow.Setup(p, func(*sdk.Task) (*bufio.Writer, error) {
		f, err := p.Create("items.txt")
		return bufio.NewWriter(f), err
	})
	flow.Discard(flow.Map(g.sales, func(s *sale) (int, error) { return fmt.Fprintln(items(), s.Item) }))
	flow.WriteTo(flow.Filter(g.sales, func(s *sale) bool { return s.Cents >= 30 }), "dear")
	flow.WriteTo(flow.Map(g.accounts(), func(a *account) (account, error) {
		f, err := p.Create("receipts/" + a.Shop + ".txt")
		if err == nil {
			_, err = fmt.Fprintln(f, a.Cents)
		}
		return *a, errors.Join(err, g.failure("present"))
	}).Named("present"), "accounts")
}

// branches fails two shuffles after a fork. The other branch is declared later, but begins in the task that forks.
func (g graph) branches() {
	accounts := flow.DistinctBy(g.accounts(), shopOf).Named("fork")
	flow.Write(flow.Map(flow.Distinct(flow.Distinct(accounts)), func(a *account) (account, error) { return *a, g.failure("present") }).Named("present"))
	flow.WriteTo(flow.Filter(accounts, func(a *account) bool { return a.Cents >= 30 }), "dear")
}
