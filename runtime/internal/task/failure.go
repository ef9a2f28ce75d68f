package task

import (
	"errors"
	"strings"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/internal/spill"
)

// Classify makes a failure of any error.
func Classify(err error) *desc.Failure {
	if f, ok := errors.AsType[*desc.Failure](err); ok {
		return f
	}
	f := &desc.Failure{Message: strings.TrimSpace(err.Error())}
	if damage, ok := errors.AsType[*spill.DamageError](err); ok {
		f.Cause, f.Run = desc.DamagedRun, damage.Path
	} else if fault, ok := errors.AsType[*input.Error](err); ok {
		f.Cause, f.Line.RecordPosition = desc.BadInput, fault.Place()
	} else if refusal, ok := errors.AsType[*blob.Error](err); ok && refusal.Lasting {
		f.Cause = desc.BadInput
	} else if wire.IsLasting(err) {
		f.Cause = desc.BadValue
	}
	return f
}

// codeFailure returns the failure of user code that err holds, if any.
func codeFailure(err error) (*desc.Failure, bool) {
	f, ok := errors.AsType[*desc.Failure](err)
	return f, ok && f.Role != ""
}
