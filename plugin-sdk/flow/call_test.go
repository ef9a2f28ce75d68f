package flow_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/agg"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/plugin-sdk/flow/flowtest"
)

func numberedLines(n int) string {
	var lines strings.Builder
	for i := range n {
		fmt.Fprintln(&lines, i)
	}
	return lines.String()
}

func runCall(options flow.CallOptions, lines string, f func(context.Context, []string) ([]string, error)) (*flowtest.Result, error) {
	return flowtest.Run(func(p *flow.Pipeline) { flow.Write(flow.Call(flow.Lines(p), options, f)) }, flowtest.Lines(lines))
}

func TestCallKeepsOrderAndNamesTheFirstBadRecord(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		options := flow.CallOptions{Rows: 1 + random.IntN(70), InFlight: 1 + random.IntN(9), Backoff: time.Microsecond}
		lines, bad := numberedLines(random.IntN(400)), []int{random.IntN(800), random.IntN(800)}
		var tried sync.Map
		var inFlight atomic.Int64
		step := func(rows *flow.Rows[string], bad int) *flow.Rows[string] {
			return flow.Call(rows, options, func(_ context.Context, rows []string) ([]string, error) {
				defer inFlight.Add(-1)
				if inFlight.Add(1) > 2*int64(options.InFlight) || len(rows) > options.Rows {
					return nil, errors.New("too many calls or rows")
				}
				first, _ := strconv.Atoi(rows[0])
				time.Sleep(time.Duration(first%3) * 50 * time.Microsecond)
				isBad := slices.Contains(rows, strconv.Itoa(bad))
				if _, again := tried.LoadOrStore(first, true); !again && first%5 == 0 || isBad {
					clear(rows) // which the next try must not see
					return nil, map[bool]error{true: errors.New("no good"), false: flow.Temporary(errors.New("busy"))}[isBad]
				}
				return rows, nil
			})
		}
		got, err := flowtest.Options{BatchRows: 1 + random.IntN(50)}.Run(func(p *flow.Pipeline) {
			flow.Write(step(step(flow.Lines(p), bad[0]), bad[1]))
		}, flowtest.Lines(lines))
		first := len(numberedLines(slices.Min(bad)))
		if first >= len(lines) && (err != nil || got.Text != lines) {
			t.Errorf("seed %d: got %v, %v", seed, got, err)
		} else if want := fmt.Sprintf("at offset %d: no good", first); first < len(lines) && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("seed %d: got %v, want %q", seed, err, want)
		}
	}
}

func TestCallsMayUseSetupSideInputsAndCounters(t *testing.T) {
	var loads atomic.Int64
	got, err := flowtest.Run(func(p *flow.Pipeline) {
		lines, calls := flow.Lines(p), p.Counter("calls")
		total := flow.Total(lines, func(n *agg.Count, _ *string) { n.Add(1) })
		word := flow.Setup(p, func(*sdk.Task) (string, error) { loads.Add(1); return "of", nil })
		flow.Write(flow.Call(lines, flow.CallOptions{InFlight: 8}, func(_ context.Context, rows []string) ([]string, error) {
			calls.Add(1)
			return []string{fmt.Sprint(rows[0], " ", word(), " ", total.Get().Value())}, nil
		}).Using(total))
	}, flowtest.Lines(numberedLines(200)))
	if want := strings.ReplaceAll(numberedLines(200), "\n", " of 200\n"); err != nil || got.Text != want {
		t.Fatalf("got %v, %v", got, err)
	}
	if got.Counters["calls"] != 200 || loads.Load() != 1 {
		t.Errorf("%d calls were counted, and the Setup ran %d times", got.Counters["calls"], loads.Load())
	}
}

func TestCallFailures(t *testing.T) {
	never := make(chan struct{})
	defer close(never)
	for _, c := range []struct {
		name, want string
		options    flow.CallOptions
		tries      int64
		f          func(context.Context) ([]string, error)
	}{
		{"lasting", "offset 0: no good", flow.CallOptions{}, 1, func(context.Context) ([]string, error) { return nil, errors.New("no good") }},
		{"no result", "it got 1 rows and gave 0 results", flow.CallOptions{}, 1, func(context.Context) ([]string, error) { return nil, nil }},
		{"no retries", "each of 1 tries", flow.CallOptions{Retries: -1}, 1, func(context.Context) ([]string, error) { return nil, flow.Temporary(errors.New("busy")) }},
		{"network", "each of 3 tries", flow.CallOptions{Retries: 2}, 3, func(context.Context) ([]string, error) {
			return nil, fmt.Errorf("asking: %w", &net.OpError{Op: "dial", Err: errors.New("refused")})
		}},
		{"timeout", "longer than its Timeout of 1ms", flow.CallOptions{Retries: 1, Timeout: time.Millisecond}, 2, func(ctx context.Context) ([]string, error) {
			<-ctx.Done()
			return nil, errors.New("cancelled")
		}},
		{"deaf", "a call has not returned", flow.CallOptions{Timeout: time.Millisecond}, 1, func(context.Context) ([]string, error) { <-never; return nil, nil }},
	} {
		var tries atomic.Int64
		c.options.Backoff = time.Microsecond
		_, err := runCall(c.options, "a\n", func(ctx context.Context, _ []string) ([]string, error) { tries.Add(1); return c.f(ctx) })
		if err == nil || !strings.Contains(err.Error(), c.want) || tries.Load() != c.tries {
			t.Errorf("%s: got %v after %d tries; want %q after %d", c.name, err, tries.Load(), c.want, c.tries)
		}
	}
}

func TestBatchThatIsOnlyTooLargeSucceedsInHalves(t *testing.T) {
	got, err := runCall(flow.CallOptions{Rows: 64}, numberedLines(100), func(_ context.Context, rows []string) ([]string, error) {
		if len(rows) > 10 {
			return nil, errors.New("out of memory")
		}
		return rows, nil
	})
	if err != nil || got.Text != numberedLines(100) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRetriesDoNotRunOutWhileOtherCallsSucceed(t *testing.T) {
	const others = 8
	turn, taken := make(chan struct{}), make(chan struct{})
	tries := 0
	got, err := runCall(flow.CallOptions{InFlight: 2, Retries: 1, Backoff: time.Microsecond}, numberedLines(others+2), func(_ context.Context, rows []string) ([]string, error) {
		if rows[0] != "0" {
			if rows[0] != "1" {
				taken <- struct{}{} // so the call before this one has succeeded
			}
			<-turn
			return rows, nil
		}
		tries++
		if tries > others {
			close(turn)
			return rows, nil
		}
		turn <- struct{}{}
		<-taken
		return nil, flow.Temporary(errors.New("busy"))
	})
	if err != nil || got.Text != numberedLines(others+2) {
		t.Errorf("got %v, %v", got, err)
	}
}

var echo = flowtest.Options{Format: "jsonl", Commands: map[string][]string{"echo": {"sh", "-c", "cat <&3 >&4"}}}

func TestRowsComeBackFromACommandAsTheyWent(t *testing.T) {
	type inner struct{ Tags []string }
	type row struct {
		UserID int64
		Text   string
		Ratio  *float64
		Day    time.Time `mrt:"day,layout=02/01/2006"`
		Took   time.Duration
		Bytes  []byte
		Inner  inner
	}
	rows := []row{{1<<63 - 1, "a\n\"é\x00", new(0.1), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), time.Minute, []byte{0xff}, inner{[]string{"x"}}}, {Text: "null", Bytes: []byte{0}, Day: time.Unix(0, 0).UTC()}}
	got, err := echo.Run(func(p *flow.Pipeline) { flow.Write(flow.Command[row](flow.Read[row](p), "echo")) }, flowtest.Rows(rows...))
	if err != nil {
		t.Fatal(err)
	}
	back := flowtest.RowsOf[row](got)
	back[1].Inner.Tags = nil
	if !reflect.DeepEqual(back, rows) {
		t.Errorf("got %+v, want %+v", back, rows)
	}

	type whole struct {
		Text string
		Rest flow.Rest
	}
	lines := strings.Repeat(`{"a":1.50,"text":"b","c":{"d":[null]}}`+"\n", 130)
	got, err = echo.Run(func(p *flow.Pipeline) { flow.Write(flow.Command[whole](flow.Read[whole](p), "echo")) }, flowtest.JSONLines(lines))
	if err != nil || got.Text != lines {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestCommandRefusals(t *testing.T) {
	type placed struct {
		File string `mrt:",file"`
	}
	for want, build := range map[string]func(*flow.Pipeline){
		`at offset 2: the result of command "echo", "x", does not fit int`: func(p *flow.Pipeline) { flow.Write(flow.Command[int](flow.Lines(p), "echo")) },
		"it is no JSON object":        func(p *flow.Pipeline) { flow.Write(flow.Command[struct{ A int }](flow.Lines(p), "echo")) },
		"a result cannot fill it":     func(p *flow.Pipeline) { flow.Write(flow.Command[placed](flow.Lines(p), "echo")) },
		"give it in Options.Commands": func(p *flow.Pipeline) { flow.Write(flow.Command[int](flow.Lines(p), "other")) },
	} {
		if _, err := echo.Run(build, flowtest.Lines("1\nx\n")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestJSONSpellsRowsAsTheOutputDoes(t *testing.T) {
	type row struct {
		UserID int
		Rest   flow.Rest
	}
	got, err := flowtest.Run(func(p *flow.Pipeline) {
		flow.Write(flow.Call(flow.Read[row](p), flow.CallOptions{Rows: 2, InFlight: 2}, func(_ context.Context, rows []row) ([]string, error) {
			body, err := flow.JSON(rows)
			return []string{string(body), "-"}, err
		}))
	}, flowtest.CSV("user_id,city\n1,Oslo\n2,Rome\n"))
	if want := `[{"user_id":1,"city":"Oslo"},{"user_id":2,"city":"Rome"}]` + "\n-\n"; err != nil || got.Text != want {
		t.Errorf("got %v, %v", got, err)
	}
	if text, err := flow.JSON("\xff"); err == nil {
		t.Errorf("bytes that are not UTF-8 gave %q", text)
	}
}
