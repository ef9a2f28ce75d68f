package child

import (
	"context"

	"github.com/mrt/mrt/internal/wire"
)

// ProbePipeline is [Probe], and also asks for the plugin's pipeline if it is typed.
func ProbePipeline(ctx context.Context, c Config, q wire.Question) (d wire.Description, p wire.Pipeline, err error) {
	conn, err := connect(ctx, c, true)
	if err != nil {
		return d, p, err
	}
	asking, cancel := context.WithTimeout(ctx, greetingLimit)
	defer cancel()
	if d, err = conn.Describe(asking); err == nil && d.Typed {
		p, err = conn.Pipeline(asking, q)
	}
	conn.close()
	switch {
	case err == nil || ctx.Err() != nil:
	case d.Typed:
		err = conn.failure("did not describe its pipeline: %v; the function that flow.Serve calls must return, and quickly", err)
	default:
		err = conn.failure("did not answer as an mrt plugin: %v; %s", err, notAPlugin)
	}
	return d, p, err
}
