package call

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/wire"
)

// A MalformedError is the error of a record that is not of its input's format.
// Its text completes a sentence that starts with "the record".
type MalformedError struct{ error }

// Malformed makes a [MalformedError].
func Malformed(err error) error { return MalformedError{err} }

// Unwrap returns the cause.
func (e MalformedError) Unwrap() error { return e.error }

// Blameless marks an error as the fault of the code or the spec, which skipping a record would only hide.
func Blameless(err error) error { return settingError{err} }

// Unwrap lets user code see the cause.
func (e settingError) Unwrap() error { return e.error }

// IsBlameless reports whether an error was marked by [Blameless].
func IsBlameless(err error) bool {
	_, is := errors.AsType[settingError](err)
	return is
}

// An Abort is the value of a panic that only carries an error out of code which cannot return one.
type Abort struct{ Err error }

// A Panic is the error of a call that panicked.
type Panic struct {
	Err   error
	Stack string // the frames of user code
}

func (p *Panic) Error() string { return p.Err.Error() }
func (p *Panic) Unwrap() error { return p.Err }

// Recovered returns the error for what recover gave. Call it in the deferred function, while the stack is still there.
func Recovered(reason any) *Panic {
	abort, isAbort := reason.(Abort)
	if !isAbort {
		abort.Err = fmt.Errorf("panic: %v", reason)
		if err, isError := reason.(error); isError && wire.IsLasting(err) {
			abort.Err = wire.Lasting(abort.Err)
		}
	}
	if earlier, ok := errors.AsType[*Panic](abort.Err); ok {
		return earlier
	}
	return &Panic{Err: abort.Err, Stack: wire.UserFrames(string(debug.Stack()))}
}

// ErrGoexit is the error of user code that has ended its goroutine.
var ErrGoexit = wire.Lasting(errors.New("it called runtime.Goexit: return an error instead"))

// Exited is [Recovered] for a goroutine that has called runtime.Goexit.
func Exited() *Panic { return Recovered(Abort{Err: ErrGoexit}) }

// Failure describes an error of the current call for the host. An error that Emit or Field had no way to return takes precedence,
// since the call's own error may be only its consequence.
func (t *Task) Failure(err error) *wire.Failure {
	const longestMessage = 16 << 10
	if described, ok := errors.AsType[*wire.Failure](err); ok {
		return described
	}
	f := &wire.Failure{Position: t.activity.Position, Step: int(t.activity.Step)}
	if panicked, ok := errors.AsType[*Panic](err); ok {
		err, f.Stack = panicked.Err, panicked.Stack
	}
	if t.misuse != nil {
		f.Position, f.Step = t.misusedAt.Position, int(t.misusedAt.Step)
	}
	f.Blameless = t.Blameless() || IsBlameless(err)
	err = cmp.Or(t.Err(), err)
	_, f.Malformed = errors.AsType[MalformedError](err)
	f.Lasting = wire.IsLasting(err)
	f.Err, f.Excluded, f.Message = err, errors.Is(err, block.ErrExcluded), err.Error()
	f.Message = f.Message[:min(len(f.Message), longestMessage)]
	return f
}
