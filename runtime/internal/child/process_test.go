package child

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

func TestBatchesOfAnySizeArriveInOrder(t *testing.T) {
	eachKind(t, func(t *testing.T, c Config) {
		var all []Batch
		var want []string
		for _, size := range []int{1, slotSize - 20, slotSize, 2*slotSize + 1, 50 * slotSize, 1} {
			values := []string{"before", strings.Repeat("x", size), fmt.Sprint("after ", size)}
			all, want = append(all, batchOf(values...)), append(want, values...)
		}
		r := start(t.Context(), t, c, nil)
		if _, err := r.run(all...); err != nil || !slices.Equal(r.output(), want) {
			t.Errorf("got %.10q, %v", r.output(), err)
		}
	})
}

func TestFeedWaitsForTheSink(t *testing.T) {
	open := make(chan struct{})
	r := start(t.Context(), t, pluginConfig(t), func() error { <-open; return nil })
	for fed := 1; fed <= 50; fed++ {
		if err := r.Feed(batchOf("v")); err != nil {
			t.Error(err)
		}
		if fed == wire.Slots {
			close(open)
		}
		if ahead := fed - len(r.output()); ahead > wire.Slots {
			t.Fatalf("Feed is %d batches ahead of the sink", ahead)
		}
	}
}

func TestSyncDeliversAllThatWasFed(t *testing.T) {
	combiner := commandConfig(t, `awk '{ print $1 }'`)
	combiner.Role = wire.Combine
	group := Batch{Records: wire.AppendMarked(nil, wire.NewKey, []byte("k"), nil, []byte("v"))}
	for _, c := range []struct {
		Config
		batch Batch
	}{{pluginConfig(t), batchOf("k")}, {combiner, group}} {
		r := start(t.Context(), t, c.Config, nil)
		for round := 1; round <= 3; round++ {
			if err := errors.Join(r.Feed(c.batch), r.Feed(c.batch), r.Sync()); err != nil || len(r.output()) != 2*round {
				t.Fatalf("%s, round %d: got %q, %v", c.Role, round, r.output(), err)
			}
		}
	}
}

func TestPluginFailuresNameTheirRecord(t *testing.T) {
	for _, want := range []struct {
		value, message string
		died, hung     bool
	}{
		{"error", "failed: bad record", false, false},
		{"panic", "failed with a panic: bad record", false, false},
		{"exit", "exited with status 3", true, false},
		{"hang", "hung: no progress", true, true},
	} {
		t.Run(want.value, func(t *testing.T) {
			c := pluginConfig(t)
			if want.hung {
				c.Timeout = 2 * time.Second
			}
			_, err := start(t.Context(), t, c, nil).run(batchOf("a"), batchOf("b"), batchOf("c", "d", want.value, "e"), batchOf("f"))
			f := failureOf(t, err)
			if !strings.Contains(f.Message, want.message) || f.Died != want.died || f.Hung != want.hung {
				t.Errorf("got %#v", f)
			}
			if f.Record == nil || string(f.Record.Value) != want.value || f.Record.Offset != 20 || string(f.Record.Source.File) != "in" {
				t.Errorf("blamed %+v", f.Record)
			}
		})
	}
}

func TestASkipSaysWhetherTheRecordLeftATrace(t *testing.T) {
	c := pluginConfig(t)
	leaked := map[int64]bool{}
	c.Skip = func(f *desc.Failure) error { leaked[f.Record.Offset] = f.Leaked; return nil }
	r := start(t.Context(), t, c, nil)
	_, err := r.run(batchOf("a", "refuse"), batchOf("b", "c", "panic", "d", "count", "refuse", "error"))
	want := map[int64]bool{10: false, 20: true, 40: true, 50: false, 60: true}
	if err != nil || !slices.Equal(r.output(), []string{"a"}) || !maps.Equal(leaked, want) {
		t.Errorf("got %q, %v, and skipped %v", r.output(), err, leaked)
	}

	tooMany := errors.New("too many")
	c.Skip = func(*desc.Failure) error { return tooMany }
	if _, err := start(t.Context(), t, c, nil).run(batchOf("error")); !errors.Is(err, tooMany) {
		t.Errorf("got %v", err)
	}
}

func TestMalformedRepliesFailThePlugin(t *testing.T) {
	for name := range badReplies {
		c := pluginConfig(t)
		c.Env = append(c.Env, pluginVariable+"="+name)
		_, err := start(t.Context(), t, c, nil).Finish()
		if f := failureOf(t, err); !strings.Contains(f.Message, "sent malformed records") {
			t.Errorf("%s: got %v", name, f)
		}
	}
}

func TestCommandFailuresSayWhatHappened(t *testing.T) {
	for _, want := range []struct {
		script, message, detail string
		died, hung              bool
	}{
		{"cat >/dev/null; echo sorry >&2; exit 3", "exited with status 3", "sorry", true, false},
		{"sleep 3600", "hung: it neither read nor wrote", "", true, true},
		{"true", "exited before it had read its input", "", false, false},
		{"cat", "printed a line longer than runtime.max_record", "", false, false},
	} {
		c := commandConfig(t, want.script)
		c.MaxRecord = 100
		if want.hung {
			c.Timeout = 100 * time.Millisecond
		}
		_, err := start(t.Context(), t, c, nil).run(batchOf(strings.Repeat("x", 2*unreadAllowed)))
		if f := failureOf(t, err); !strings.Contains(f.Message, want.message) || f.Detail != want.detail || f.Died != want.died || f.Hung != want.hung {
			t.Errorf("%s: got %#v", want.script, f)
		}
	}
}

func TestSinkErrorEndsTheRun(t *testing.T) {
	eachKind(t, func(t *testing.T, c Config) {
		full := errors.New("disk full")
		if _, err := start(t.Context(), t, c, func() error { return full }).run(batchOf("a")); !errors.Is(err, full) {
			t.Errorf("got %v", err)
		}
	})
}

// feedUntilError feeds batches until one is refused.
func feedUntilError(r *running) error {
	b := batchOf(strings.Repeat("x", slotSize/2))
	for {
		if err := r.Feed(b); err != nil {
			return err
		}
	}
}

func TestCancellingEndsAFeed(t *testing.T) {
	eachKind(t, func(t *testing.T, c Config) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		r := start(ctx, t, c, func() error { cancel(); return nil })
		if err := feedUntilError(r); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestCloseWaitsForTheSink(t *testing.T) {
	for _, c := range []Config{pluginConfig(t), commandConfig(t, "yes")} {
		entered, gone := make(chan struct{}), make(chan struct{})
		r := start(t.Context(), t, c, sync.OnceValue(func() error {
			close(entered)
			<-gone
			return nil
		}))
		if err := r.Feed(batchOf("a")); err != nil {
			t.Fatal(err)
		}
		<-entered
		// The sink stays in its call until Close has ended the process.
		var exited <-chan struct{}
		switch p := r.Process.(type) {
		case *pluginProcess:
			exited = p.group.Exited()
		case *commandProcess:
			exited = p.current.group.Exited()
		}
		go func() {
			<-exited
			close(gone)
		}()
		r.close()
		if len(r.output()) == 0 {
			t.Error("Close returned while the sink was still running")
		}
	}
}

func TestCloseLeavesNoGoroutineOrDescriptor(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a finalizer would close a forgotten file
	eachKind(t, func(t *testing.T, c Config) {
		idle := func() bool { return ourGoroutines() == 0 }
		eventually(t, "earlier tests' goroutines end", idle)
		before := openDescriptors(t)
		for _, use := range []func(*running){
			func(*running) {},
			func(r *running) { _, _ = r.run(batchOf("a")) },
			func(r *running) { _, _ = r.run(batchOf("exit")) },
			func(r *running) { _ = r.Feed(batchOf("hang")) },
		} {
			r := start(t.Context(), t, c, nil)
			use(r)
			r.close()
		}
		eventually(t, "all goroutines end", idle)
		eventually(t, "all descriptors are closed", func() bool { return openDescriptors(t) <= before })
	})
}

func TestAFailedValueIsShownAsTheReducerGotIt(t *testing.T) {
	c := pluginConfig(t)
	c.Role = wire.Reduce
	feeder := NewGroupFeeder(start(t.Context(), t, c, nil), slotSize/2, false)
	var err error
	for i := 0; i < 5000 && err == nil; i++ { // enough to go round the slots before the failure, and after it
		value := "good"
		if i == 2500 {
			value = "error"
		}
		err = feeder.Add(i%1000 > 0, fmt.Append(nil, i/1000), nil, []byte(value))
	}
	if r := failureOf(t, cmp.Or(err, feeder.Flush())).Record; r == nil || string(r.Key) != "2" || string(r.Value) != "error" {
		t.Errorf("the blame went to %+v", r)
	}
}
