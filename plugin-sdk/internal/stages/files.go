package stages

import (
	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/wire"
)

// TryDecoding runs the function that decodes a file, and returns its failure for [Pipeline.RejectFile].
func (p *Pipeline) TryDecoding(decode func() error) *wire.Failure {
	p.Task.MarkGoroutine(call.OfSteps)
	return p.session.Try(decode)
}

// RejectFile tells the host that a step cannot decode its current file. The host decides whether the run goes on.
func (p *Pipeline) RejectFile(f *wire.Failure) {
	switch {
	case p.stop != nil: // an earlier row has already failed
	case f.Blameless || p.Task.Err() != nil:
		f.Blameless, p.stop = true, f
	default:
		f.BadFile, f.Skipped = true, true
		if err := p.session.Host.Report(f); err != nil {
			p.stop = p.Task.Failure(err)
		}
	}
}
