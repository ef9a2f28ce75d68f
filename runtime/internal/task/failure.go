package task

import (
	"errors"
	"strings"

	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/merge"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// A Cause says what would help after a failure.
type Cause uint8

// The causes.
const (
	Mishap     Cause = iota // another attempt may go better
	BadInput                // nothing will, in this job
	BadValue                // other code may
	DamagedRun              // making that run again will
	Leak                    // running again without some records will
	WorkerLost              // another worker will; this one is no longer the caller's
)

// A Failure is why an attempt has no result.
type Failure struct {
	Cause   Cause
	Message string
	Code    *child.Failure // if user code failed
	Run     string         // the damaged one
	Leaks   []Skip         // records for later attempts to skip unseen
	Verdict *Verdict
}

func (f *Failure) Error() string { return f.Message }

// Classify makes a failure of any error.
func Classify(err error) *Failure {
	if f, ok := errors.AsType[*Failure](err); ok {
		return f
	}
	f := &Failure{Message: err.Error()}
	if code, ok := errors.AsType[*child.Failure](err); ok {
		if f.Code = code; code.InReader {
			f.Cause = BadInput
		}
	} else if damage, ok := errors.AsType[*spill.DamageError](err); ok {
		f.Cause, f.Run = DamagedRun, damage.Path
	} else if _, ok := errors.AsType[*input.Error](err); ok {
		f.Cause = BadInput
	} else if _, ok := errors.AsType[*merge.ValueError](err); ok {
		f.Cause = BadValue
	}
	f.Message = strings.TrimSpace(f.Message)
	return f
}
