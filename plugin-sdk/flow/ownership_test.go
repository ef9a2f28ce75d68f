package flow_test

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

// numbers is an input that is long enough for batches to reach their full size.
func numbers(n int) (rows []int, in flowtest.Input) {
	var text strings.Builder
	for i := range n {
		rows = append(rows, i)
		fmt.Fprintln(&text, i)
	}
	return rows, flowtest.CSV("n\n" + text.String())
}

type numbered struct{ N int }

// expectText runs a pipeline at several sizes of batch, and by either kind of join.
func expectText(t *testing.T, build func(*flow.Pipeline), want string, inputs ...flowtest.Input) {
	t.Helper()
	for _, o := range []flowtest.Options{{}, {BatchRows: 1}, {BatchRows: 7, LookupSize: 1}} {
		if got, err := o.Run(build, inputs...); err != nil || got.Text != want {
			t.Errorf("%+v: got %.200v, %v; want %.200q", o, got, err, want)
		}
	}
}

func lines(rows []int, format string) string {
	var text strings.Builder
	for _, n := range rows {
		fmt.Fprintf(&text, format+"\n", n)
	}
	return text.String()
}

func TestAStepMayUseItsBufferAgain(t *testing.T) {
	rows, in := numbers(3000)
	type shared struct {
		Ints []int
		Err  error // which cannot be copied
	}
	for name, step := range map[string]func(*flow.Rows[numbered], []int) *flow.Rows[[]int]{
		"map": func(in *flow.Rows[numbered], buffer []int) *flow.Rows[[]int] {
			return flow.Map(in, func(r *numbered) ([]int, error) { return append(buffer[:0], r.N), nil })
		},
		"flat-map": func(in *flow.Rows[numbered], buffer []int) *flow.Rows[[]int] {
			return flow.FlatMap(in, func(r *numbered, emit func([]int)) error {
				emit(append(buffer[:0], r.N))
				clear(buffer)
				return nil
			})
		},
		"group": func(in *flow.Rows[numbered], buffer []int) *flow.Rows[[]int] {
			return flow.Group(in, func(r *numbered) int { return r.N }, func(n int, _ iter.Seq[*numbered], emit func([]int)) error {
				emit(append(buffer[:0], n))
				return nil
			})
		},
		"join": func(in *flow.Rows[numbered], buffer []int) *flow.Rows[[]int] {
			key := func(r *numbered) int { return r.N }
			return flow.Join(in, in, key, key, func(l, _ *numbered) []int { return append(buffer[:0], l.N) })
		},
		"beside a handle": func(in *flow.Rows[numbered], buffer []int) *flow.Rows[[]int] {
			both := flow.Map(in, func(r *numbered) (shared, error) { return shared{Ints: append(buffer[:0], r.N)}, nil })
			return flow.Map(both, func(s *shared) ([]int, error) { return s.Ints, s.Err })
		},
	} {
		t.Run(name, func(t *testing.T) {
			expectText(t, func(p *flow.Pipeline) { flow.Write(step(flow.Read[numbered](p), make([]int, 1))) }, lines(rows, "[%d]"), in)
		})
	}
}

func TestEachBranchAndEachPairHasItsOwnRow(t *testing.T) {
	type tagged struct{ Tags []string }
	sorted := func(r *tagged) (string, error) {
		before := strings.Join(r.Tags, "")
		slices.Sort(r.Tags)
		return before, nil
	}
	in := flowtest.JSONLines(`{"tags":["z","a"]}` + "\n" + `{"tags":["y","b"]}`)
	expectText(t, func(p *flow.Pipeline) {
		rows := flow.Read[tagged](p)
		flow.Write(flow.Union(flow.Map(rows, sorted), flow.Map(rows, sorted)))
	}, "za\nza\nyb\nyb\n", in)
	expectText(t, func(p *flow.Pipeline) {
		key := func(*tagged) int { return 0 }
		pairs := flow.Join(flow.Read[tagged](p), flow.Read[tagged](p), key, key, func(l, r *tagged) string {
			left, _ := sorted(l)
			right, _ := sorted(r)
			return left + right
		})
		flow.Write(flow.Sort(pairs, func(s *string) string { return *s }))
	}, "ybyb\nybza\nzayb\nzaza\n", in)
}

// earliest is an aggregate of a user's that keeps a pointer, and reads a part of itself.
type earliest struct {
	seen agg.Count
	n    *int
}

func (e *earliest) add(n *int) {
	if e.seen.Value() == 0 {
		e.n = n
	}
	e.seen.Add(1)
}
func (e *earliest) Merge(later *earliest) { e.add(later.n) }
func (e *earliest) Value() int            { return *e.n }

func TestAnAggregateMayKeepAPointerIntoItsRow(t *testing.T) {
	type kept struct {
		Own    earliest
		Field  agg.MinBy[int, *int]
		Row    agg.MinBy[int, *numbered]
		Buffer agg.Top[int, []int]
	}
	_, in := numbers(3000)
	expectText(t, func(p *flow.Pipeline) {
		buffer := []int{0}
		flow.Write(flow.Aggregate(flow.Read[numbered](p), func(r *numbered) int { return r.N / 2000 }, func(k *kept, r *numbered) {
			k.Own.add(&r.N)
			k.Field.Add(r.N, &r.N)
			k.Row.Add(r.N, r)
			k.Buffer.Add(1, -r.N, append(buffer[:0], r.N))
		}))
	}, "0\t0\t0\t0\t[[0]]\n1\t2000\t2000\t2000\t[[2000]]\n", in)
}

type lateEmitter struct{ emit func(int) }

func (l *lateEmitter) Flush() error { l.emit(1); return nil }

// slowText holds up the step that writes it, so that the call of emit which passes it on lasts.
type slowText struct{ entered chan<- struct{} }

func (s slowText) MarshalText() ([]byte, error) {
	s.entered <- struct{}{}
	s.entered <- struct{}{}
	return nil, nil
}

func TestWhatCannotBeMadeSafeFailsWithItsCause(t *testing.T) {
	_, in := numbers(3)
	for want, build := range map[string]func(*flow.Pipeline){
		"step flat-map.*several goroutines": func(p *flow.Pipeline) {
			flow.Write(flow.FlatMap(flow.Read[numbered](p), func(_ *numbered, emit func(slowText)) error {
				entered, done := make(chan struct{}), make(chan struct{})
				go func() { emit(slowText{entered}); close(done) }()
				<-entered
				emit(slowText{})
				<-entered
				<-done
				return nil
			}))
		},
		"step flat-map.*emit after the call": func(p *flow.Pipeline) {
			late := flow.Setup(p, func(*sdk.Task) (*lateEmitter, error) { return new(lateEmitter), nil })
			flow.Write(flow.FlatMap(flow.Read[numbered](p), func(_ *numbered, emit func(int)) error { late().emit = emit; return nil }))
		},
		"step aggregate.*offset 2: it read an aggregate while adding": func(p *flow.Pipeline) {
			type state struct{ Sums [2]agg.Median }
			flow.Write(flow.Aggregate(flow.Read[numbered](p), func(*numbered) int { return 0 }, func(s *state, _ *numbered) { s.Sums[1].Add(s.Sums[1].Value()) }))
		},
	} {
		if got, err := flowtest.Run(build, in); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("got %v, %v; want %q", got, err, want)
		}
	}
}

func TestAFinishedAggregateMayBeReadWhileAddingToAnother(t *testing.T) {
	_, in := numbers(10)
	expectText(t, func(p *flow.Pipeline) {
		counts := flow.Aggregate(flow.Read[numbered](p), func(r *numbered) int { return r.N % 2 }, func(c *agg.Count, _ *numbered) { c.Add(1) })
		flow.Write(flow.Total(counts, func(all *agg.Count, k *flow.Keyed[int, agg.Count]) { all.Add(k.Value.Value()) }).Rows())
	}, "10\n", in)
}

func TestTheFirstBadRecordHasTheBlameAtAnySizeOfBatch(t *testing.T) {
	_, in := numbers(3000)
	bad := errors.New("bad")
	for _, rows := range []int{0, 1, 100} {
		_, err := flowtest.Options{BatchRows: rows}.Run(func(p *flow.Pipeline) {
			early := flow.Filter(flow.Read[numbered](p), func(r *numbered) bool { return 1/(r.N-2002) < 5 })
			flow.Write(flow.Map(early, func(r *numbered) (int, error) { return 0, map[int]error{2001: bad}[r.N] }).Named("late"))
		}, in)
		if !errors.Is(err, bad) || !strings.HasPrefix(err.Error(), "step late") || !strings.Contains(err.Error(), "at offset 8897:") {
			t.Errorf("batches of %d: got %v", rows, err)
		}
	}
}

func TestABatchIsBoundedInBytes(t *testing.T) {
	_, in := numbers(2100)
	large := strings.Repeat("x", 1<<18)
	for name, c := range map[string]struct {
		from, to int // the large rows
		text     func() string
	}{
		"long rows that come suddenly": {2000, 2100, func() string { return large }},
		"short parts of long texts":    {0, 100, func() string { return strings.Clone(large)[:1] }},
	} {
		waiting, mostWaiting := 0, 0
		_, err := flowtest.Run(func(p *flow.Pipeline) {
			texts := flow.Map(flow.Read[numbered](p), func(r *numbered) (string, error) {
				if r.N < c.from || r.N >= c.to {
					return "", nil
				}
				waiting++
				return c.text(), nil
			})
			flow.Discard(flow.Filter(texts, func(*string) bool {
				mostWaiting, waiting = max(mostWaiting, waiting), 0
				return true
			}))
		}, in)
		if err != nil || mostWaiting == 0 || mostWaiting > 8 {
			t.Errorf("%s: %d in one batch, %v", name, mostWaiting, err)
		}
	}
}

func TestAStepMayKeepTheTextOfARowThatIsAlsoWritten(t *testing.T) {
	type word struct{ Text string }
	for _, writesFirst := range []bool{true, false} {
		var kept []string
		expectText(t, func(p *flow.Pipeline) {
			sorted := flow.Sort(flow.Read[word](p), func(w *word) string { return w.Text })
			if writesFirst {
				flow.Write(sorted)
			}
			flow.Discard(flow.Filter(sorted, func(w *word) bool {
				kept = append(kept, w.Text)
				return true
			}))
			if !writesFirst {
				flow.Write(sorted)
			}
		}, "a\nb\n", flowtest.CSV("text\nb\na\n"))
		if got := strings.Join(kept, ""); got != "ababab" {
			t.Errorf("three runs kept %q", got)
		}
	}
}
