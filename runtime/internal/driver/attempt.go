package driver

import (
	"context"
	"time"

	"github.com/mrt/mrt/runtime/internal/cachekey"
	"github.com/mrt/mrt/runtime/internal/cluster"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/meter"
)

// An attempt is the driver's state for an attempt that the scheduler has started.
type attempt struct {
	*desc.Description
	worker      cluster.Worker
	started     time.Time
	meter       meter.Meter
	cancel      context.CancelFunc
	warnings    map[string]string // the result's warnings, with their line numbers
	reuseNotice string            // a notice about a stored result; read it only once the attempt has ended
}

func (a *attempt) run(ctx context.Context, e cluster.Executor, environment *cachekey.Environment) (*desc.Result, *desc.Failure) {
	r, failure := e.Run(ctx, a.worker, a.Description, &a.meter)
	if r != nil {
		r.Provenance, r.Conditions = a.Provenance, environment.Share(a.Conditions, r.Conditions)
	}
	return r, failure
}

func (a *attempt) reuse(ctx context.Context, c *cachekey.Candidate) (r *desc.Result, _ *desc.Failure) {
	if c == nil {
		return nil, &desc.Failure{Message: "another task with the same keys has taken it"}
	}
	r, reuseNotice, err := c.Reuse(ctx, a.Dir, a.Remote)
	a.reuseNotice = reuseNotice
	if err != nil {
		return nil, &desc.Failure{Message: err.Error()}
	}
	return r, nil
}
