package s3

import (
	"context"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// Error is [request.Error].
type Error = request.Error

// Parallel is [request.Parallel].
const Parallel = request.Parallel

// These are the kinds of package request.
var (
	ErrChanged = request.ErrChanged
	ErrDenied  = request.ErrDenied
)

// Each is [request.Each].
func Each[T any](ctx context.Context, items []T, operation func(context.Context, T) error) error {
	return request.Each(ctx, items, operation)
}
