package blob

import (
	"context"

	"github.com/mrt/mrt/runtime/internal/blob/s3"
)

// Access is what a process with no settings of its own needs to reach the stores as this one does.
type Access = s3.Access

// Delegate returns this process's access. Its credentials are renewed when they are about to expire, so ask again and again.
func Delegate(ctx context.Context, withCredentials bool) (Access, error) {
	return s3.Delegate(ctx, withCredentials)
}

// Adopt gives this process an access before its first request, or renews its credentials.
func Adopt(a Access) { s3.Adopt(a) }
