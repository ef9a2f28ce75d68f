package exact

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/plugin-sdk/internal/tempfile"
)

// shuffle takes values as a job does: through a log of three aggregates, in chunks, into one that has little room. Add gives the ith value.
func shuffle[V any, P interface {
	*V
	Values
}](t *testing.T, count int, add func(to P, i int)) (total P, usedDisk bool) {
	o := &Overflow{File: &tempfile.File{Dir: t.TempDir()}, Memory: 2 << 20, Intervals: 1000, Progress: func() { usedDisk = true }}
	t.Cleanup(func() { _ = o.File.Close() })
	total, log := new(V), NewLog()
	defer log.Release()
	for i := 0; i < count; log.Reset() {
		var partials [3]V
		for owner := range partials {
			P(&partials[owner]).Attach(log, owner)
		}
		for end := min(i+70_000, count); i < end; i++ {
			add(&partials[i%3], i)
		}
		for owner := range partials {
			P(&partials[owner]).TakeLogged(log, owner, len(partials))
			P(&partials[owner]).Drain(func(chunk []byte) {
				total.AddChunk(chunk)
				total.SpillIfLarge(o)
				if total.Size() > o.Memory {
					t.Fatalf("it holds %d bytes", total.Size())
				}
			})
		}
	}
	total.Finalize(o)
	return total, usedDisk
}

func TestDistinctCountsAreExactAtAnySize(t *testing.T) {
	for _, c := range []struct {
		count, distinct, padding int
		usesDisk                 bool
	}{{0, 1, 0, false}, {5000, 40, 70, false}, {200_000, MostKept, 0, false}, {400_000, 300_000, 12, true}, {90_000, 1 << 40, 900, true}} {
		random, padding, want := rand.New(rand.NewPCG(1, 0)), strings.Repeat("\x00", c.padding), map[string]bool{}
		set, usedDisk := shuffle(t, c.count, func(s *Set, i int) {
			n := random.IntN(c.distinct) - c.distinct/2
			text := padding[:i%2*c.padding] + fmt.Sprint(n)
			if n%3 == 0 {
				s.AddInt(int64(n))
				want[fmt.Sprint("number ", n)] = true
			} else {
				s.AddText(text)
				want[text] = true
			}
		})
		if set.Count() != int64(len(want)) || usedDisk != c.usesDisk || set.isFinalized() != (len(want) > MostKept) {
			t.Errorf("%+v: counted %d, want %d; used the disk: %v", c, set.Count(), len(want), usedDisk)
		}
	}
}

func TestQuantilesAreExactAtAnySize(t *testing.T) {
	for name, draw := range map[string]func(r *rand.Rand, i int) float64{
		"even":      func(r *rand.Rand, _ int) float64 { return r.Float64() },
		"wild":      func(r *rand.Rand, _ int) float64 { return r.NormFloat64() * math.Pow(10, float64(r.IntN(640)-320)) },
		"few":       func(r *rand.Rand, _ int) float64 { return float64(r.IntN(5) - 2) },
		"one":       func(*rand.Rand, int) float64 { return 7 },
		"close":     func(r *rand.Rand, _ int) float64 { return 1e9 + float64(r.IntN(1000))*1e-6 },
		"ascending": func(_ *rand.Rand, i int) float64 { return float64(i) },
	} {
		for _, count := range []int{1, 2, 999, MostKept + 1, 500_000} {
			random, all := rand.New(rand.NewPCG(2, 0)), []float64{}
			numbers, usedDisk := shuffle(t, count, func(n *Numbers, i int) {
				all = append(all, draw(random, i))
				n.Add(all[i])
			})
			slices.Sort(all)
			for _, step := range []int{0, 1, 7, 500, 950, 999, 1000} {
				if got, want := numbers.At(float64(step)/1000), all[max((step*count+999)/1000-1, 0)]; got != want || usedDisk != (count == 500_000) {
					t.Errorf("%d %s values at %d: got %v, want %v; used the disk: %v", count, name, step, got, want, usedDisk)
				}
			}
		}
	}
}
