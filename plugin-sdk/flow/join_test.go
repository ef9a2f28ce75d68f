package flow_test

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

type owner struct{ Shop, Name string }

func ownersShop(o *owner) string { return o.Shop }

func TestJoins(t *testing.T) {
	pair := func(s *sale, o *owner) string {
		if o == nil {
			return s.Shop + "?"
		}
		return fmt.Sprint(o.Name, s.Cents)
	}
	for _, lookupSize := range []int64{1, 1000} {
		got, err := flowtest.Options{LookupSize: lookupSize, Formats: map[string]string{"anti": "csv"}}.Run(func(p *flow.Pipeline) {
			sales, owners := flow.Read[sale](p, "sales"), flow.Read[owner](p, "owners")
			flow.Write(flow.Join(sales, owners, shop, ownersShop, pair))
			flow.WriteTo(flow.LeftJoin(sales, owners, shop, ownersShop, pair), "left")
			flow.WriteTo(flow.SemiJoin(sales, owners, shop, ownersShop), "semi")
			flow.WriteTo(flow.AntiJoin(sales, owners, shop, ownersShop), "anti")
		}, flowtest.CSV("shop,cents\na,1\nb,2\nb,3\n").Tagged("sales"), flowtest.CSV("shop,name\nb,x\nb,y\nc,z\n").Tagged("owners"))
		if err != nil {
			t.Fatal(err)
		}
		inner := strings.Join(slices.Sorted(slices.Values(flowtest.RowsOf[string](got))), " ")
		all := inner + "|" + got.Outputs["left"].Text + got.Outputs["semi"].Text + got.Outputs["anti"].Text
		if want := "x2 x3 y2 y3|a?\nx2\ny2\nx3\ny3\nb\t2\nb\t3\nshop,cents\na,1\n"; all != want {
			t.Errorf("with a lookup size of %d: got %q, want %q", lookupSize, all, want)
		}
	}
}

func TestAKeysRightRowsMayOutgrowTheMemory(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	var owners []owner
	for i := range 20 {
		owners = append(owners, owner{"a", fmt.Sprint(i, long)})
	}
	got, err := flowtest.Options{LookupSize: 1}.Run(func(p *flow.Pipeline) {
		flow.Write(flow.Join(flow.Read[sale](p, "sales"), flow.Read[owner](p, "owners"), shop, ownersShop,
			func(_ *sale, o *owner) string { return strings.TrimSuffix(o.Name, long) }))
	}, flowtest.Rows(sale{"a", 1}, sale{"a", 2}, sale{"b", 3}).Tagged("sales"), flowtest.Rows(append(owners, owner{"b", "b"})...).Tagged("owners"))
	each := "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 "
	if err != nil || strings.ReplaceAll(got.Text, "\n", " ") != each+each+"b " {
		t.Errorf("got %.200v, %v", got, err)
	}
}

func countRows[T any](rows *flow.Rows[T]) *flow.Value[agg.Count] {
	return flow.Total(rows, func(n *agg.Count, _ *T) { n.Add(1) })
}

// halve halves the cents until none is above 1.
func halve(rounds int) func(*flow.Rows[sale]) {
	return func(r *flow.Rows[sale]) {
		flow.Write(flow.Loop(r, rounds, func(r *flow.Rows[sale]) (*flow.Rows[sale], flow.Condition) {
			next := flow.Map(r, func(s *sale) (sale, error) { return sale{s.Shop, s.Cents / 2}, nil })
			large := countRows(flow.Filter(next, func(s *sale) bool { return s.Cents > 1 }))
			return next, flow.Until(large, func(n *agg.Count) bool { return n.Value() == 0 })
		}))
	}
}

func TestALoopEndsInTheRoundWhereItsConditionHolds(t *testing.T) {
	got, err := flowtest.Run(func(p *flow.Pipeline) { halve(3)(flow.Read[sale](p)) }, sales...)
	if err != nil || got.Text != "b\t0\na\t1\nb\t0\nc\t1\nb\t0\n" || got.Rounds["loop"] != 3 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestATotalOfNothingIsOneRow(t *testing.T) {
	got, err := flowtest.Run(func(p *flow.Pipeline) { flow.Write(countRows(flow.Lines(p)).Rows()) }, flowtest.Lines(""))
	if err != nil || got.Text != "0\n" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestShuffleFollowsItsSeed(t *testing.T) {
	rows := make([]sale, 400)
	for i := range rows {
		rows[i].Cents = i / 100 // equal rows must part too
	}
	shuffled := func(seed int64) []sale {
		got, err := flowtest.Run(func(p *flow.Pipeline) { flow.Write(flow.Shuffle(flow.Read[sale](p), seed)) }, flowtest.Rows(rows[:200]...), flowtest.Rows(rows[200:]...))
		if err != nil {
			t.Fatal(err)
		}
		return flowtest.RowsOf[sale](got)
	}
	first := shuffled(1)
	if !slices.Equal(first, shuffled(1)) || slices.Equal(first, shuffled(2)) {
		t.Error("the order does not follow the seed")
	}
	// At random, three in four neighbours differ.
	if runs := len(slices.Compact(slices.Clone(first))); runs < 270 || runs > 330 {
		t.Errorf("it has %d runs of equal rows", runs)
	}
	slices.SortFunc(first, func(a, b sale) int { return a.Cents - b.Cents })
	if !slices.Equal(first, rows) {
		t.Error("it has other rows")
	}
}

func TestStepsCreateFiles(t *testing.T) {
	got, err := flowtest.Run(func(p *flow.Pipeline) {
		flow.Write(flow.Map(countRows(flow.Lines(p)).Rows(), func(n *agg.Count) (int, error) {
			f, err := p.Create("model/count.txt")
			if err != nil {
				return 0, err
			}
			return io.WriteString(f, fmt.Sprint(n.Value()))
		}))
	}, flowtest.Lines("a\nb"))
	if err != nil || got.Files["model/count.txt"] != "2" {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestMistakesInTheGraph(t *testing.T) {
	once := func(r *flow.Rows[sale]) (*flow.Rows[sale], flow.Condition) {
		return r, flow.Until(countRows(r), func(*agg.Count) bool { return true })
	}
	for want, steps := range map[string]func(*flow.Rows[sale]){
		`^step loop reached its limit of 2 rounds`: halve(2),
		`^step loop .*give 1 to`:                   halve(0),
		`^step distinct .*rows go nowhere`:         func(r *flow.Rows[sale]) { flow.Distinct(r); flow.Write(r) },
		`^step write .*"../a" is no name`:          func(r *flow.Rows[sale]) { flow.WriteTo(r, "../a") },
		`^step filter .*add \.Using`: func(r *flow.Rows[sale]) {
			n := countRows(r)
			flow.WriteTo(n.Rows(), "n")
			flow.Write(flow.Filter(r, func(*sale) bool { return n.Get().Value() > 0 }))
		},
		`^a side input was read while`: func(r *flow.Rows[sale]) { countRows(r).Get() },
		`^step write-each .*every round`: func(r *flow.Rows[sale]) {
			flow.Write(flow.Loop(r, 2, func(r *flow.Rows[sale]) (*flow.Rows[sale], flow.Condition) { flow.WriteTo(r, "each"); return once(r) }))
		},
		`^step loop-2 .*inside another`: func(r *flow.Rows[sale]) {
			flow.Write(flow.Loop(r, 2, func(r *flow.Rows[sale]) (*flow.Rows[sale], flow.Condition) { return once(flow.Loop(r, 2, once)) }))
		},
		`^step union .*loop that has ended`: func(r *flow.Rows[sale]) {
			var inside *flow.Rows[sale]
			end := flow.Loop(r, 2, func(r *flow.Rows[sale]) (*flow.Rows[sale], flow.Condition) { inside = r; return once(r) })
			flow.Write(flow.Union(end, inside))
		},
	} {
		_, err := flowtest.Run(func(p *flow.Pipeline) { steps(flow.Read[sale](p)) }, sales...)
		if !regexp.MustCompile(want).MatchString(fmt.Sprint(err)) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
