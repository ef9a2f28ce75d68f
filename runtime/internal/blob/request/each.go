package request

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Parallel is how many small requests are worth having in flight.
const Parallel = 32

// Each runs an operation on the items, [Parallel] at a time, until one fails.
func Each[T any](ctx context.Context, items []T, operation func(context.Context, T) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(Parallel)
	for _, item := range items {
		group.Go(func() error {
			if err := running.Err(); err != nil {
				return err
			}
			return operation(running, item)
		})
	}
	return group.Wait()
}
