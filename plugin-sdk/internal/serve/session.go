package serve

import (
	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
)

// A Host feeds a session: mrt, or a test that stands in for it.
type Host interface {
	// Next gives the current batch back, and waits for another. The current batch's output must have been flushed. The
	// host keeps the unfinished batches, so that it can still name their records.
	Next(unfinished []wire.Position) (Batch, error)
	// Report passes on a failure. If it is of a skipped record, the host may still decide to end the run.
	Report(*wire.Failure) error
}

// A Batch is the input that user code is working through.
type Batch struct {
	*wire.Input // nil after the last
	Bytes       []byte
	Number      int
	Shared      bool // Bytes is shared memory, in which the host looks up a record that fails
}

// A Session runs one role over the batches that its host sends.
type Session struct {
	Host     Host
	Task     *call.Task
	Activity *wire.Activity
	// Unfinished, if set, lists the batches whose records may still fail: see [wire.Reply].
	Unfinished func() []wire.Position

	records   int64  // how many records a mapper has been given
	inputCopy []byte // the copy of the input that user code may change
}

// NewSession returns a session that has yet to run.
func NewSession(host Host, task *call.Task) *Session {
	return &Session{Host: host, Task: task, Activity: task.Activity()}
}

// Run runs a role to its end, and reports whether it succeeded. Otherwise the host has been told why not.
//
//go:noinline
func (s *Session) Run(role func(*Session) error) (succeeded bool, err error) {
	returned := false
	defer func() {
		if !returned { // user code called runtime.Goexit, so nothing after this will report it
			_ = s.Host.Report(s.Task.Failure(call.Exited()))
		}
	}()
	s.Activity.Position = wire.InSetup
	failure := s.Try(func() error {
		if err := role(s); err != nil {
			return err
		}
		s.Task.Flush()
		return s.Task.CloseFiles()
	})
	returned = true
	if failure != nil {
		return false, s.Host.Report(failure)
	}
	return true, nil
}

// Try turns an error or a panic in some calls of user code into a failure at the current position.
func (s *Session) Try(calls func() error) (failure *wire.Failure) {
	defer func() {
		if reason := recover(); reason != nil {
			failure = s.Task.Failure(call.Recovered(reason))
		}
	}()
	if err := calls(); err != nil || s.Task.Err() != nil {
		return s.Task.Failure(err)
	}
	return nil
}

// Records returns how many records a mapper was given. It is set once the input has ended.
func (s *Session) Records() int64 { return s.records }

// MaySkip reports whether the run goes on after a failure.
func (s *Session) MaySkip(f *wire.Failure) bool { return s.Task.Start().Skip && !f.Blameless }

// Skip drops a record that failed, or else returns the failure.
func (s *Session) Skip(f *wire.Failure) error {
	if !s.MaySkip(f) {
		return f
	}
	// An excluded row never reached a step. Whatever was counted at its position was counted by the decoder, and may
	// stay.
	f.Skipped, f.Leaked = true, !f.Excluded && (f.Leaked || s.Task.HadEffect(f.Position))
	s.Task.ClearMisuse()
	return s.Host.Report(f)
}

// NextBatch sends what has been emitted, and waits for another batch.
func (s *Session) NextBatch() (Batch, error) {
	s.Task.Flush()
	if err := s.Task.Err(); err != nil {
		return Batch{}, err
	}
	s.Activity.Position = wire.Idle
	if s.Unfinished != nil {
		return s.Host.Next(s.Unfinished())
	}
	return s.Host.Next(nil)
}

// copyInput returns a copy of shared input for code that may change it, since the host needs the original to show a
// record that failed.
func (s *Session) copyInput(shared []byte) []byte {
	s.inputCopy = append(s.inputCopy[:0], shared...)
	s.Task.SetInput(s.inputCopy[:cap(s.inputCopy)])
	return s.inputCopy
}

// EachBlock calls take with a cutter for each block of a mapper's input. If copyInput is set, the cutter's bytes may be
// changed. If they had to be copied for that, take also gets the original, which stays unchanged during the call.
func (s *Session) EachBlock(copyInput bool, take func(cutter *block.Cutter, original []byte) error) error {
	var cutter block.Cutter
	var source *wire.Source
	defer s.Task.SetInput(nil)
	for {
		cutter.Release() // lets a very large record be freed; see wire.Reclaim
		batch, err := s.NextBatch()
		if err != nil || batch.Input == nil {
			s.records = cutter.Count
			return err
		}
		for number, b := range batch.Blocks {
			content := batch.Bytes[:b.Length]
			batch.Bytes = batch.Bytes[b.Length:]
			var original []byte
			if copyInput && batch.Shared {
				original, content = content, s.copyInput(content)
			}
			if b.Source != nil {
				source = b.Source
			}
			cutter.Reset(source, b, content, wire.At(batch.Number, number))
			if err := take(&cutter, original); err != nil {
				return err
			}
			if err := cutter.Err(); err != nil {
				return err
			}
		}
	}
}
