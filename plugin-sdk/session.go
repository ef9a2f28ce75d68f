package sdk

import (
	"errors"
	"os"
	"runtime/debug"
	"runtime/pprof"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/call"
)

// A session runs one role of a job over the batches that the host sends.
type session struct {
	link
	start *wire.Start
	task  *call.Task
	pulse *wire.Pulse
	blank int64 // lines of blocks that were no records
}

func newSession(stream wire.Stream, start *wire.Start) (*session, error) {
	f, err := os.OpenFile(string(start.Mapping), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	mapping, err := wire.MapFile(f, start.SlotSize)
	if err := errors.Join(err, f.Close()); err != nil {
		return nil, err
	}
	s := &session{link: link{stream: stream, mapping: mapping}, start: start, pulse: mapping.Pulse()}
	s.task = call.NewTask(call.Config{
		Start: start, Context: stream.Context(), Port: &s.link,
		Logger: hclog.New(&hclog.LoggerOptions{Name: string(start.Role), Level: hclog.Debug, Output: os.Stderr}),
		Buffer: mapping.Output(0), Pulse: s.pulse, Mapped: mapping.Memory(),
	})
	return s, nil
}

func (s *session) serve(job Job) error {
	stopProfile, err := startProfile(string(s.start.Profile))
	if err != nil {
		return err
	}
	failure := s.guard(func() error {
		switch s.start.Role {
		case wire.Map:
			return around(s, job.Mapper, s.mapAll)
		case wire.Combine:
			return around(s, job.Combiner, s.reduceAll)
		case wire.Reduce:
			return around(s, job.Reducer, s.reduceAll)
		default:
			return around(s, job.Partitioner, s.partitionAll)
		}
	})
	if err := stopProfile(); err != nil {
		return err
	}
	if failure != nil {
		return s.stream.Send(&wire.Reply{Failure: failure})
	}
	done := &wire.Done{Counters: s.task.Counters(), Params: s.task.ParamsRead(), KeepsOrder: true, Blank: s.blank, Garbled: call.Garbled.Swap(false), Reusable: job.Reusable}
	if job.Reusable {
		done.CPU = cpuTime()
		// Other jobs keep the mapping, as they may have goroutines that still touch it.
		if err := s.mapping.Close(); err != nil {
			return err
		}
	}
	return s.stream.Send(&wire.Reply{Done: done})
}

// around runs body between the code's Setup and Cleanup.
func around[Code any](s *session, code Code, body func(Code) error) error {
	s.pulse.Position = uint64(wire.InSetup)
	if err := s.check(call.Setup(code, (*Task)(s.task))); err != nil {
		return err
	}
	if err := body(code); err != nil {
		return err
	}
	s.pulse.Position = uint64(wire.InCleanup)
	if err := s.check(call.Cleanup(code, (*Task)(s.task))); err != nil {
		return err
	}
	s.task.Flush()
	return s.check(s.task.CloseFiles())
}

// check adds what Emit or Field could not return to the result of a call. That comes first,
// as the call's own error may only follow from it.
func (s *session) check(err error) error {
	if cause := s.task.Err(); cause != nil {
		return cause
	}
	return err
}

func (s *session) nextBatch() (batch, error) {
	s.task.Flush()
	if err := s.task.Err(); err != nil {
		return batch{}, err
	}
	s.pulse.Position = uint64(wire.Idle)
	return s.next()
}

// guard turns an error or a panic in run into a failure at the current position.
func (s *session) guard(run func() error) (failure *wire.Failure) {
	const longestMessage = 16 << 10
	fail := func(err error, stack string) {
		message := err.Error()
		_, malformed := errors.AsType[call.MalformedError](err)
		failure = &wire.Failure{
			Position: wire.Position(s.pulse.Position), Step: int(s.pulse.Step), Message: message[:min(len(message), longestMessage)], Stack: stack,
			Blameless: s.task.Blameless() || call.IsBlameless(err), Malformed: malformed,
		}
	}
	returned := false
	defer func() {
		if r := recover(); r != nil {
			fail(s.check(call.PanicError(r)), wire.UserFrames(string(debug.Stack())))
		} else if !returned { // the goroutine is ending, so nobody else will report it
			fail(errors.New("it called runtime.Goexit: return an error instead"), wire.UserFrames(string(debug.Stack())))
			_ = s.stream.Send(&wire.Reply{Failure: failure})
		}
	}()
	if err := run(); err != nil {
		fail(err, "")
	}
	returned = true
	return failure
}

func startProfile(path string) (stop func() error, err error) {
	if path == "" {
		return func() error { return nil }, nil
	}
	f, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return func() error { pprof.StopCPUProfile(); return f.Close() }, pprof.StartCPUProfile(f)
}

func cpuTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it fails only on a bad argument
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
