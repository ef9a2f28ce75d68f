package control

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
)

// A testDriver holds a real job directory, and answers at its socket once it listens.
type testDriver struct {
	t      *testing.T
	job    *store.Job
	client Client
	exit   func() // releases the job's lock
	state  atomic.Value
	pings  atomic.Int32
	swap   func(context.Context, Swap) (manifest.SwapRecord, error)
}

func newDriver(t *testing.T) *testDriver {
	job, err := store.WorkDir{Dir: t.TempDir()}.Create(t.Context(), store.JobRecord{Spec: "job.toml"})
	if err != nil {
		t.Fatal(err)
	}
	d := &testDriver{t: t, job: job, exit: sync.OnceFunc(job.Release)}
	d.client = Client{Job: job, Name: "test", shortLimits: limits{ping: time.Millisecond, answer: time.Minute, connect: 10 * time.Millisecond, busy: time.Minute}}
	d.state.Store(manifest.Running)
	t.Cleanup(func() {
		d.exit()
		_ = job.Remove()
	})
	return d
}

func (d *testDriver) listen() (stop func()) {
	stop, err := Serve(d.job.Socket(), d)
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(stop)
	return stop
}

func (d *testDriver) save() {
	if err := d.job.SaveManifest(d.Status().JSON()); err != nil {
		d.t.Error(err)
	}
}

func (d *testDriver) end(state manifest.State) {
	d.state.Store(state)
	d.save()
	d.exit()
}

func (d *testDriver) Status() *manifest.Manifest {
	return &manifest.Manifest{ID: d.job.ID, State: d.state.Load().(manifest.State), Tasks: []manifest.Task{{State: manifest.Running}}, Phases: []manifest.Phase{{Running: 1}}}
}

func (d *testDriver) State() manifest.State {
	d.pings.Add(1)
	return d.state.Load().(manifest.State)
}

func (d *testDriver) Kill() { d.end(manifest.Killed) }

func (d *testDriver) Swap(ctx context.Context, s Swap) (manifest.SwapRecord, error) {
	return d.swap(ctx, s)
}

func (d *testDriver) awaitPings(n int32) {
	for d.pings.Load() < n && d.t.Context().Err() == nil {
		time.Sleep(time.Millisecond)
	}
}

func TestEachRequestReachesTheDriver(t *testing.T) {
	d, want := newDriver(t), Swap{Map: "/m", Combine: "/c", Reduce: "/r", Stage: "s", Tag: "t", Redo: true}
	d.swap = func(_ context.Context, s Swap) (manifest.SwapRecord, error) {
		if s != want {
			return manifest.SwapRecord{}, errors.New("does not build")
		}
		return manifest.SwapRecord{Effect: "swapped"}, nil
	}
	d.listen()
	if m, err := d.client.Status(t.Context()); err != nil || m.ID != d.job.ID || m.State != manifest.Running || len(m.Warnings) > 0 {
		t.Errorf("status: got %+v, %v", m, err)
	}
	if record, err := d.client.Swap(t.Context(), want); err != nil || record.Effect != "swapped" {
		t.Errorf("swap: got %+v, %v", record, err)
	}
	if _, err := d.client.Swap(t.Context(), Swap{Map: "/bad"}); err == nil || err.Error() != "does not build" {
		t.Errorf("bad swap: got %v", err)
	}
	if m, err := d.client.Kill(t.Context()); err != nil || m.State != manifest.Killed || m.Error != "" {
		t.Errorf("kill: got %+v, %v", m, err)
	}
	if _, err := d.client.Swap(t.Context(), want); !errors.Is(err, ErrTooLate) {
		t.Errorf("late swap: got %v", err)
	}
}

func TestHangingUpCancelsTheRequest(t *testing.T) {
	d, cancelled := newDriver(t), make(chan struct{})
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	d.swap = func(ctx context.Context, _ Swap) (manifest.SwapRecord, error) {
		hangUp()
		<-ctx.Done()
		close(cancelled)
		return manifest.SwapRecord{}, ctx.Err()
	}
	d.listen()
	if _, err := d.client.Swap(ctx, Swap{Map: "/m"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-cancelled
}

func TestStopLetsAnswersOut(t *testing.T) {
	d, entered := newDriver(t), make(chan struct{})
	d.swap = func(ctx context.Context, _ Swap) (manifest.SwapRecord, error) {
		d.awaitPings(3) // a slow answer is awaited while pings are answered
		close(entered)
		<-ctx.Done()
		return manifest.SwapRecord{Effect: "just in time"}, nil
	}
	stop := d.listen()
	idle, err := net.Dial("unix", d.job.Socket()) // a caller that sends nothing must not hold stop up
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = idle.Close() }()
	var stopping sync.WaitGroup
	stopping.Go(func() {
		<-entered
		stop()
	})
	if record, err := d.client.Swap(t.Context(), Swap{Map: "/m"}); err != nil || record.Effect != "just in time" {
		t.Errorf("got %+v, %v", record, err)
	}
	stopping.Wait()
}

func TestSilentDriverIsReported(t *testing.T) {
	d := newDriver(t)
	d.client.shortLimits.answer = 20 * time.Millisecond
	d.save()
	suspended, err := net.Listen("unix", d.job.Socket()) // it never accepts
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = suspended.Close() }()
	const want = "the job's driver has not answered for 20ms: if Ctrl-Z"
	if _, err := d.client.Kill(t.Context()); err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("kill: got %v", err)
	}
	if m, err := d.client.Status(t.Context()); err != nil || m.State != manifest.Running || !strings.Contains(strings.Join(m.Warnings, ""), want) {
		t.Errorf("status: got %+v, %v", m, err)
	}
}

func TestDriverThatDoesNotListenIsReported(t *testing.T) {
	d := newDriver(t)
	d.client.shortLimits.busy = 10 * time.Millisecond
	if _, err := d.client.Kill(t.Context()); err == nil || !strings.Contains(err.Error(), "still being staged") {
		t.Errorf("got %v", err)
	}
	d.save()
	if _, err := d.client.Kill(t.Context()); err == nil || !strings.Contains(err.Error(), "only its owner") {
		t.Errorf("got %v", err)
	}
}

func TestDeadDriversJobIsKilled(t *testing.T) {
	d := newDriver(t)
	d.exit()
	if m, err := d.client.Status(t.Context()); err != nil || m.State != manifest.Killed || m.Name != "test" || len(m.Warnings) != 1 {
		t.Errorf("without a manifest: got %+v, %v", m, err)
	}
	d.save()
	m, err := d.client.Wait(t.Context())
	if err != nil || m.State != manifest.Killed || !strings.Contains(m.Error, "driver died") || m.Tasks[0].State != manifest.Killed || m.Phases[0].Running != 0 {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestWaitForFixReturnsWhenTheJobWaitsOrEnds(t *testing.T) {
	for _, want := range []manifest.State{manifest.Waiting, manifest.Succeeded} {
		d := newDriver(t)
		d.client.shortLimits.ping = time.Second
		d.listen()
		var changing sync.WaitGroup
		changing.Go(func() {
			d.awaitPings(3)
			if want.Ended() {
				d.end(want)
			} else {
				d.state.Store(want)
			}
		})
		if m, err := d.client.WaitForFix(t.Context()); err != nil || m.State != want {
			t.Errorf("got %+v, %v; want %s", m, err, want)
		}
		changing.Wait()
	}
}
