package flow_test

import (
	"math/big"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

// expectByBothMethods compares the sorted lines of a pipeline with two CSV inputs.
func expectByBothMethods(t *testing.T, build func(*flow.Pipeline), left, right, want string) {
	t.Helper()
	for _, lookupSize := range []int64{1, 1000} {
		got, err := flowtest.Options{LookupSize: lookupSize}.Run(build, flowtest.CSV(left).Tagged("left"), flowtest.CSV(right).Tagged("right"))
		if err != nil {
			t.Fatal(err)
		}
		if lines := strings.Join(slices.Sorted(strings.Lines(got.Text)), ""); lines != want {
			t.Errorf("with a lookup size of %d: got %q, want %q", lookupSize, lines, want)
		}
	}
}

func TestRangesOfAddresses(t *testing.T) {
	type hit struct{ Address netip.Addr }
	type network struct {
		First, Last netip.Addr
		Country     string
	}
	build := func(p *flow.Pipeline) {
		flow.Write(flow.AsOfJoin(flow.Read[hit](p, "left"), flow.Read[network](p, "right"),
			func(h *hit) netip.Addr { return h.Address }, func(n *network) netip.Addr { return n.First },
			func(h *hit, n *network) string {
				if n == nil || n.Last.Less(h.Address) {
					return h.Address.String() + " unknown"
				}
				return h.Address.String() + " " + n.Country
			}))
	}
	const hits = "address\n1.0.0.0\n10.0.0.0\n10.0.0.255\n10.0.1.0\n9.9.9.9\n::1\n::5\n"
	expectByBothMethods(t, build, hits, "first,last,country\n10.0.0.0,10.0.0.255,NO\n::2,::9,IE\n9.0.0.0,9.255.255.255,NL\n",
		"1.0.0.0 unknown\n10.0.0.0 NO\n10.0.0.255 NO\n10.0.1.0 unknown\n9.9.9.9 NL\n::1 unknown\n::5 IE\n")
	expectByBothMethods(t, build, "address\n::1\n", "first,last,country\n", "::1 unknown\n")
}

// A text that begins with another comes after it, whatever byte follows.
func TestAsOfATextOrAFloat(t *testing.T) {
	type row struct {
		Text  string
		Share float64
	}
	text, share := func(r *row) string { return r.Text }, func(r *row) float64 { return r.Share }
	pair := func(l, r *row) string {
		if r == nil {
			return l.Text + "-"
		}
		return l.Text + "-" + r.Text
	}
	const left, right = "text,share\na,-0.0\nab,-2.5\nb,-1\n", "text,share\na\x00,0\nab,-1.5\n"
	expectByBothMethods(t, func(p *flow.Pipeline) {
		flow.Write(flow.AsOfJoin(flow.Read[row](p, "left"), flow.Read[row](p, "right"), text, text, pair))
	}, left, right, "a-\nab-ab\nb-ab\n")
	expectByBothMethods(t, func(p *flow.Pipeline) {
		flow.Write(flow.AsOfJoin(flow.Read[row](p, "left"), flow.Read[row](p, "right"), share, share, pair))
	}, left, right, "a-a\x00\nab-\nb-ab\n")
}

func TestAnAsOfJoinRefusesATimeWithNoOrder(t *testing.T) {
	at := func(*sale) map[int]time.Time { return nil }
	_, err := flowtest.Run(func(p *flow.Pipeline) {
		rows := flow.Read[sale](p)
		flow.Write(flow.AsOfJoin(rows, rows, at, at, func(l, _ *sale) sale { return *l }))
	}, sales...)
	if err == nil || !strings.Contains(err.Error(), "step asofjoin") || !strings.Contains(err.Error(), "order") {
		t.Errorf("got %v", err)
	}
}

func TestAFullJoinGivesRowsWithNilKeys(t *testing.T) {
	type row struct {
		Name string
		Key  *big.Int
	}
	key := func(r *row) *big.Int { return r.Key }
	name := func(r *row) string {
		if r == nil {
			return "?"
		}
		return r.Name
	}
	expectByBothMethods(t, func(p *flow.Pipeline) {
		flow.Write(flow.FullJoin(flow.Read[row](p, "left"), flow.Read[row](p, "right"), key, key, func(l, r *row) string { return name(l) + name(r) }))
	}, "name,key\na,1\nb,2\nc,\n", "name,key\nw,2\nx,2\ny,3\nz,\n", "?y\n?z\na?\nbw\nbx\nc?\n")
}
