package blob

import (
	"context"

	"github.com/mrt/mrt/runtime/internal/blob/s3"
	"github.com/mrt/mrt/runtime/internal/blob/web"
)

// Access is what a process with no settings of its own needs to reach the stores as this one does.
type Access struct {
	s3.Access
	Web web.Access
}

// Delegate returns this process's access. Its credentials are renewed when they are about to expire, so call it regularly. The
// web's tokens are included even without credentials, since a cloud identity does not replace them.
func Delegate(ctx context.Context, withCredentials bool) (a Access, err error) {
	if a.Access, err = s3.Delegate(ctx, withCredentials); err == nil {
		a.Web, err = web.Delegate()
	}
	return a, err
}

// Adopt sets this process's access before its first request, or renews its credentials.
func Adopt(a Access) {
	s3.Adopt(a.Access)
	web.Adopt(a.Web)
}
