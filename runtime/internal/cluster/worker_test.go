package cluster

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

// A served is Serve, at the far end of two pipes.
type served struct {
	t       *testing.T
	orders  *sender[workerOrder]
	reports chan workerReport
	hangUp  func() error // returns what Serve did
	hello   hello
}

func serve(t *testing.T, with setup) *served {
	ordersIn, ordersOut := io.Pipe()
	reportsIn, reportsOut := io.Pipe()
	result, over := make(chan error, 1), make(chan struct{})
	s := &served{t: t, orders: newSender[workerOrder](ordersOut), reports: make(chan workerReport)}
	go func() {
		result <- Serve(t.Context(), ordersIn, reportsOut)
		_ = reportsOut.Close()
	}()
	go func() {
		defer close(s.reports)
		_ = receive(reportsIn, func(r workerReport) {
			select {
			case s.reports <- r:
			case <-over:
			}
		})
	}()
	s.hangUp = sync.OnceValue(func() error {
		close(over)
		_ = ordersOut.Close()
		return <-result
	})
	t.Cleanup(func() { _ = s.hangUp() })
	s.send(workerOrder{Setup: &with})
	s.hello = *s.await(func(r workerReport) bool { return r.Hello != nil }).Hello
	return s
}

func (s *served) send(o workerOrder) {
	if err := s.orders.send(o); err != nil {
		s.t.Fatal(err)
	}
}

func (s *served) await(wanted func(workerReport) bool) workerReport {
	for r := range s.reports {
		if wanted(r) {
			return r
		}
	}
	s.t.Fatal("the reports have ended")
	return workerReport{}
}

func (s *served) ending() attemptEnd {
	return *s.await(func(r workerReport) bool { return r.Ended != nil }).Ended
}

func mapPhase(mapper desc.Role) *desc.Phase {
	return &desc.Phase{
		Kind: desc.Map, Maps: 1, Inputs: []desc.Input{{Options: desc.ReadOptions{Format: spec.Lines}}}, Code: desc.Code{Maps: []desc.Role{mapper}}, WorkingDir: "/",
		Segment: wire.Segment{Sinks: []wire.Sink{{Kind: wire.ToPart}}},
		Limits:  desc.Limits{Workspace: 8 << 20, SortBuffer: 1 << 20, MergeFactor: 2, SlotSize: 64 << 10, MaxRecord: 1 << 10},
	}
}

func mapTask(t *testing.T) *desc.Description {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "in"), []byte("one\ntwo\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	listing, err := input.List(t.Context(), spec.Input{Dir: dir, Paths: []string{"in"}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return &desc.Description{
		ID: "m-" + filepath.Base(dir), Attempt: 1, Dir: filepath.Join(dir, "result"), Log: filepath.Join(dir, "log"),
		Reads: []desc.Read{{Splits: []desc.Split{{File: &listing.Files[0], Length: listing.Files[0].Size}}}},
	}
}

func TestWorkerStoresResultsAndRemembersPhases(t *testing.T) {
	s := serve(t, setup{TempDir: t.TempDir()})
	if s.hello.Version != workerVersion || s.hello.Problem != "" || s.hello.Machine.Memory <= 0 {
		t.Fatalf("got %+v", s.hello)
	}
	for slot, phase := range []*desc.Phase{mapPhase(desc.Role{}), nil} {
		d := mapTask(t)
		s.send(workerOrder{})
		s.send(workerOrder{Slot: slot, Description: d, Phase: phase})
		if e := s.ending(); e.Slot != slot || e.Failure != nil {
			t.Fatalf("slot %d: got %+v", slot, e)
		}
		if _, err := store.LoadResult(disk.FS{}, d.Dir); err != nil {
			t.Error(err)
		}
	}
}

func TestWorkerEndsAttemptsWhenToldOrLeft(t *testing.T) {
	spillDir := t.TempDir()
	s := serve(t, setup{TempDir: spillDir})
	sleeper := mapPhase(desc.Role{Binary: desc.Binary{Path: t.TempDir()}, Command: &desc.Command{Args: []string{"sleep", "3600"}}})
	s.send(workerOrder{Slot: 1, Description: mapTask(t), Phase: sleeper})
	s.send(workerOrder{Slot: 2, Description: mapTask(t)})
	if r := s.await(func(r workerReport) bool { return len(r.Progress) == 2 || r.Ended != nil }); r.Ended != nil {
		t.Fatalf("ended unasked: %v", r.Ended.Failure)
	}
	s.send(workerOrder{Slot: 2, Cancel: true})
	if e := s.ending(); e.Slot != 2 || e.Failure == nil || !strings.Contains(e.Failure.Message, "canceled") {
		t.Errorf("got %+v", e)
	}
	if err := s.hangUp(); err != nil {
		t.Error(err)
	}
	if left, err := os.ReadDir(spillDir); len(left) > 0 || err != nil {
		t.Errorf("left %v, %v", left, err)
	}
}

func TestWorkerSparesItsNeighboursFiles(t *testing.T) {
	spillDir := t.TempDir()
	serve(t, setup{TempDir: spillDir})
	serve(t, setup{TempDir: spillDir})
	if dirs, err := os.ReadDir(spillDir); len(dirs) != 2 {
		t.Errorf("got %v, %v; want a directory for each", dirs, err)
	}
}

func TestWorkerNamesAPathThatItCannotSee(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	if s := serve(t, setup{Paths: []string{"/", missing}}); !strings.Contains(s.hello.Problem, "cannot see "+missing) {
		t.Errorf("got %+v", s.hello)
	}
}
