package job

import (
	"context"
	"time"

	"github.com/mrt/mrt/runtime/internal/driver"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

// CleanOptions say which jobs [Clean] removes. By default they are the spec's own.
type CleanOptions struct {
	ID  string // only the job with this id
	All bool   // the jobs of every spec that uses the work directory
	// OlderThan, if set, keeps the jobs that are younger than this.
	OlderThan time.Duration
}

// Cleaned says what [Clean] did.
type Cleaned struct {
	Jobs    int      // how many jobs were removed
	Bytes   int64    // how much space that freed
	Running []string // the ids of the chosen jobs that were kept because they are running
}

// Clean removes jobs that are not running from the spec's work directory, with their logs and results, and their
// objects in runtime.scratch. Once no job is left, it also removes the plugins that mrt has built there.
func Clean(ctx context.Context, s *spec.Spec, o CleanOptions) (Cleaned, error) {
	if o.ID != "" {
		if _, err := Open(s, o.ID); err != nil {
			return Cleaned{}, err
		}
	}
	own := store.RecordOf(s).Spec
	c, err := driver.Clean(ctx, store.WorkDir{Dir: s.Runtime.WorkDir}, func(j *store.Job) bool {
		return (j.ID == o.ID || o.ID == "" && (o.All || j.Spec == own || j.Ownerless())) && (o.OlderThan == 0 || time.Since(j.Created) > o.OlderThan)
	})
	return Cleaned(c), err
}
