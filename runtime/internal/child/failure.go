package child

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
)

// handleFailure handles an error or a panic that the SDK caught.
func (p *pluginProcess) handleFailure(w *wire.Failure) error {
	f := &desc.Failure{Role: p.config.Role, Message: "failed: " + w.Message, Detail: w.Stack, Leaked: w.Leaked, Blameless: w.Blameless, Step: p.stepName(w.Step)}
	if strings.HasPrefix(w.Message, "panic: ") {
		f.Message = "failed with a " + w.Message
	}
	// If the steps make calls, those have been retried already, and another attempt would repeat them all.
	if w.Lasting || p.config.Gate != nil {
		f.Cause = desc.BadValue
	}
	p.locate(f, w.Position)
	if r := f.Record; w.Excluded && r != nil && p.config.Excluded != nil {
		f = p.config.Excluded(r.Position()).Failure(r)
	} else if w.Malformed && r != nil {
		f = desc.Malformed(r.Source, r.Offset, r.Value, errors.New(w.Message))
		f.Step = p.stepName(w.Step)
	}
	f.InPipeline = p.config.Work != nil && !f.Malformed // a malformed record fails alike whether the host or the plugin finds it
	if w.BadFile && f.Record != nil && p.config.Reject != nil {
		f.BadFile = true
		return p.config.Reject(f)
	}
	if w.Skipped && f.Record != nil && p.config.Skip != nil {
		p.leaked = p.leaked || w.Leaked
		return p.config.Skip(f)
	}
	return f
}

// explainBreak returns the failure behind a stream that broke.
func (p *pluginProcess) explainBreak(cause error) error {
	if err := p.ctx.Err(); err != nil {
		return err
	}
	if code := status.Code(cause); code == codes.Unknown || code == codes.ResourceExhausted { // the process is still alive
		return p.failure("could not run: %s", status.Convert(cause).Message())
	}
	message := p.awaitEnd() + " before its work was done"
	if p.hung.Load() {
		message = fmt.Sprintf("hung: no progress for %v (runtime.timeout); mend it, raise the timeout, or call t.Progress in long calls", p.config.Timeout)
	}
	f := p.failure("%s", message)
	activity := p.mapping.Activity()
	step := int(atomic.LoadUint64(&activity.Step))
	f.Died, f.Hung, f.Step = true, p.hung.Load(), p.stepName(step)
	if f.AmidCalls = !f.Hung && atomic.LoadInt64(&activity.Calls) > 0; !f.AmidCalls {
		p.locate(f, wire.Position(atomic.LoadUint64((*uint64)(&activity.Position))))
	}
	f.BadFile = p.isDecoding(f, step)
	return f
}

// locate adds to a failure the record that a position names, or says that it happened before the first record or after the last.
func (p *pluginProcess) locate(f *desc.Failure, at wire.Position) {
	before, after := "(in Setup) ", "(in Cleanup) "
	if p.config.Work != nil {
		before, after = "(at the start of its task) ", "(at the end of its task) "
	}
	switch at {
	case wire.InSetup:
		f.Message = before + f.Message
	case wire.InCleanup:
		f.Message = after + f.Message
	}
	if b, found := p.batchAt(at); found {
		block, offset := at.InBatch()
		f.Record = recordAt(f.Role, b, block, offset)
	}
}

func (p *pluginProcess) stepName(number int) string {
	if number < 1 || number > len(p.config.Steps) {
		return ""
	}
	return p.config.Steps[number-1].String()
}
