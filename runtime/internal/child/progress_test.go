package child

import (
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/meter"
)

func TestProgressReturnsToASlowStep(t *testing.T) {
	p := inputProgress{meter: new(meter.Meter)}
	for number := range 2 {
		p.add(number, Batch{Records: make([]byte, 1000), Blocks: []wire.Block{{Length: 1000}}})
	}
	expect := func(want int64, when string) {
		t.Helper()
		if got := p.meter.Processed.Load(); got != want {
			t.Errorf("%s, %d bytes are done; want %d", when, got, want)
		}
	}
	p.reach(wire.At(1, 0).Row(450))
	expect(1450, "in a quick step")
	p.reach(wire.At(1, 0).Row(250))
	expect(1250, "in the slow step after it")
	p.finish()
	p.reach(wire.At(1, 0).Row(250))
	expect(2000, "after the end")
}
