package blob

import (
	"context"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// Parallel is how many small requests are worth having in flight.
const Parallel = request.Parallel

// Each runs an operation on the items, [Parallel] at a time, until one fails.
func Each[T any](ctx context.Context, items []T, operation func(context.Context, T) error) error {
	return request.Each(ctx, items, operation)
}
