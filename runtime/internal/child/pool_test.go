package child

import (
	"context"
	"errors"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
	"github.com/mrt/mrt/runtime/internal/proc"
)

// pooledConfig describes a plugin of some kind, with a pool that has room for one process.
func pooledConfig(t *testing.T, kind string) Config {
	c := pluginConfig(t)
	c.Env, c.Pool = append(c.Env, pluginVariable+"="+kind), new(Pool)
	c.Pool.Prepare([]Config{c}, 1)
	t.Cleanup(c.Pool.Close)
	return c
}

func (r *running) group() *proc.Group { return r.Process.(*pluginProcess).group }

// serve has one run map some values, and returns its process.
func serve(t *testing.T, c Config, values ...string) *proc.Group {
	t.Helper()
	r := start(t.Context(), t, c, nil)
	defer r.close()
	done, err := r.run(batchOf(values...))
	if err != nil || !slices.Equal(r.output(), values) || done.Counters["seen"] != int64(len(values)) {
		t.Fatalf("got %q, %v, %v", r.output(), done.Counters, err)
	}
	return r.group()
}

func hasEnded(g *proc.Group) bool {
	select {
	case <-g.Exited():
		return true
	default:
		return false
	}
}

func TestAProcessServesAgainOnlyIfItSaysSo(t *testing.T) {
	for kind, want := range map[string]bool{"sdk": false, "reusable": true} {
		c := pooledConfig(t, kind)
		first := serve(t, c, "a", "b")
		if second := serve(t, c, "c"); (first == second) != want || hasEnded(first) == want {
			t.Errorf("%s: processes %d and %d", kind, first.PID(), second.PID())
		}
		c.Role = wire.Reduce
		r := start(t.Context(), t, c, nil)
		_, err := r.run(Batch{Records: wire.AppendMarked(nil, wire.NewKey, []byte("k"), nil, nil)})
		if err != nil || !slices.Equal(r.output(), []string{"k"}) || (r.group() == first) != want {
			t.Errorf("%s: the reducer, process %d, gave %q, %v", kind, r.group().PID(), r.output(), err)
		}
		r.close()
		c.Pool.Close()
		if !hasEnded(r.group()) {
			t.Errorf("%s: the process outlived its pool", kind)
		}
	}
}

func TestEachRunHasItsOwnLogAndProcessorTime(t *testing.T) {
	c := pooledConfig(t, "reusable")
	var logs [10]strings.Builder
	var meters [10]meter.Meter
	var process *proc.Group
	for i := range logs {
		c.Log, c.Meter = &logs[i], &meters[i]
		process = serve(t, c, "print "+string(rune('a'+i)))
	}
	c.Pool.Close()
	left := process.State().UserTime() + process.State().SystemTime()
	for i := range logs {
		if got := logs[i].String(); got != strings.Repeat(string(rune('a'+i)), printed) {
			t.Errorf("run %d logged %d bytes: %.20q...", i, len(got), got)
		}
		left -= meters[i].Times()[meter.UserCode]
	}
	if left < 0 || meters[0].Times()[meter.UserCode] == 0 {
		t.Errorf("the runs were charged %v more than the process used, and the first %v", -left, meters[0].Times()[meter.UserCode])
	}
}

func TestACrashInALaterRunIsThatRunsOwn(t *testing.T) {
	c := pooledConfig(t, "reusable")
	first := serve(t, c, "print x")
	r := start(t.Context(), t, c, nil)
	_, err := r.run(batchOf("b"), batchOf("c", "exit"))
	if f := failureOf(t, err); r.group() != first || f.Record == nil || string(f.Record.Value) != "exit" || f.Record.Offset != 10 || f.Detail != "" {
		t.Errorf("got %q on %+v, with the output %.20q", f, f.Record, f.Detail)
	}
}

func TestNoProcessIsKeptAfterTrouble(t *testing.T) {
	for name, trouble := range map[string]func(*running, context.CancelFunc){
		"a failure":      func(r *running, _ context.CancelFunc) { _, _ = r.run(batchOf("error", "error")) },
		"a leak":         func(r *running, _ context.CancelFunc) { _, _ = r.run(batchOf("leak")) },
		"a cancellation": func(r *running, cancel context.CancelFunc) { _, _ = r.run(batchOf("a")); cancel() },
		"half a run":     func(r *running, _ context.CancelFunc) { _ = r.Feed(batchOf("a")) },
	} {
		c, skips := pooledConfig(t, "reusable"), 0
		c.Skip = func(f *desc.Failure) error {
			skips++
			if skips > 1 {
				return f
			}
			return nil
		}
		ctx, cancel := context.WithCancel(t.Context())
		r := start(ctx, t, c, nil)
		trouble(r, cancel)
		r.close()
		cancel()
		if !hasEnded(r.group()) {
			t.Errorf("the process lives after %s", name)
		}
	}
}

func TestAnIdleProcessThatDiedIsReplaced(t *testing.T) {
	c := pooledConfig(t, "reusable")
	first := serve(t, c, "a")
	first.Signal(syscall.SIGKILL)
	if serve(t, c, "b") == first {
		t.Error("a killed process served")
	}
}

func TestAPoolKeepsToItsLimitAndItsCode(t *testing.T) {
	c := pooledConfig(t, "reusable")
	other, command := c, commandConfig(t, "cat")
	other.Params, command.Pool = "swapped = true", c.Pool
	for _, next := range []Config{other, command} {
		idle := serve(t, c, "a")
		r := start(t.Context(), t, next, nil)
		if !hasEnded(idle) {
			t.Error("two processes live in a pool for one")
		}
		r.close()
	}
	idle := serve(t, c, "a")
	c.Pool.Prepare([]Config{other, c}, 2)
	if hasEnded(idle) {
		t.Error("a process that the next attempt can use was ended")
	}
	c.Pool.Prepare([]Config{other}, 2)
	if !hasEnded(idle) {
		t.Error("a process of other code lives")
	}
}

func TestALazyRoleStartsWithItsFirstBatch(t *testing.T) {
	c := pluginConfig(t)
	c.Binary += ".missing"
	p := StartLazily(t.Context(), c, nil)
	defer p.Close()
	if _, err := p.Finish(); errors.Join(err, p.Sync()) != nil {
		t.Errorf("a role that was never called gave %v", err)
	}
	if err := p.Feed(batchOf("a")); !errors.Is(err, syscall.ENOENT) {
		t.Errorf("got %v", err)
	}
}

func TestAFreshProcessTakesOverTheMemoryOfTheLast(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere the memory lies beside the process's socket")
	}
	c := pooledConfig(t, "sdk")
	serve(t, c, "a", "longer value")
	first := c.Pool.spare
	r := start(t.Context(), t, c, nil)
	if got := r.Process.(*pluginProcess).sharedMemory; got != first {
		t.Error("it got new memory")
	}
	r.close()
	serve(t, c, "b")

	c.SlotSize *= 2
	serve(t, c, "c")
	second := c.Pool.spare
	c.Pool.Close()
	for i, m := range []*sharedMemory{first, second} {
		if _, err := m.file.Stat(); !errors.Is(err, os.ErrClosed) || first == second {
			t.Errorf("memory %d is still in use", i)
		}
	}
}
