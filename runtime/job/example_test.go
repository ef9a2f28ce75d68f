package job_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

// This mapper never finishes by itself.
var endless = serve(sdk.Job{Name: "endless", Mapper: sdk.MapFunc(func(t *sdk.Task, _ *sdk.Record) error {
	<-t.Context().Done()
	return t.Context().Err()
})})

// Submit a job, look at it, kill it, find it again and remove it.
func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "job.toml")
	check(os.WriteFile(filepath.Join(dir, "in"), []byte("a line\n"), 0o666))
	check(os.WriteFile(path, []byte("input.paths = ['in']\noutput.path = 'out'\n"), 0o666))

	s, err := spec.Load(path, "map.plugin="+testPlugin(), "map.entry="+endless)
	check(err)
	j, err := job.Submit(ctx, s, job.Options{})
	check(err)
	fmt.Println(j.Status().State)
	j.Kill()
	fmt.Println(j.Wait().State)

	// Any process can do the rest.
	h, err := job.Open(s, j.ID())
	check(err)
	m, err := h.Status(ctx)
	check(err)
	fmt.Println(m.Name, "was", m.State)
	cleaned, err := job.Clean(ctx, s, job.CleanOptions{})
	check(err)
	fmt.Println("jobs removed:", cleaned.Jobs)
	// Output:
	// running
	// killed
	// job was killed
	// jobs removed: 1
}
