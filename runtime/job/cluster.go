package job

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"

	"github.com/mrt/mrt/runtime/internal/executor"
	"github.com/mrt/mrt/runtime/spec"
)

// ServeWorker runs the attempts that a driver sends to a node, until its orders end. It is what
// "mrt worker" does, with its standard input and output.
func ServeWorker(ctx context.Context, orders io.Reader, reports io.Writer) error {
	return executor.Serve(ctx, orders, reports)
}

func (d *driver) startExecutor() (executor.Executor, error) {
	if d.spec.Runtime.Executor != spec.OnSlurm {
		return executor.Local(d.budget, d.dir.Path("scratch"), d.dir.TempDir), nil
	}
	path, err := exec.LookPath(cmp.Or(d.options.Worker, "mrt"))
	if err != nil {
		return nil, fmt.Errorf("the nodes need an mrt to run: %w; set job.Options.Worker", err)
	}
	// A snapshot is on the shared file system, and stays as it is when mrt is upgraded.
	worker, err := d.store.Snapshot(d.ctx, d.dir, path)
	if err != nil {
		return nil, fmt.Errorf("the nodes' mrt, %s: %w", path, err)
	}
	return executor.Slurm(d.ctx, executor.SlurmConfig{Plan: d.plan, Worker: worker.Path, Paths: d.sharedPaths()})
}

// sharedPaths returns what the nodes must see. One input file stands for its directory.
func (d *driver) sharedPaths() []string {
	paths, seen := []string{d.dir.Path("job"), filepath.Dir(d.spec.Path)}, map[string]bool{}
	if d.options.ProfileDir != "" {
		paths = append(paths, d.options.ProfileDir)
	}
	for f := range d.plan.Files() {
		if dir := filepath.Dir(f.Path); !seen[dir] {
			paths, seen[dir] = append(paths, f.Path), true
		}
	}
	return paths
}

// hear acts on news from the executor.
func (d *driver) hear(e executor.Event) {
	if e.Budget != nil {
		d.budget, d.workers = *e.Budget, len(e.Workers)
	}
	if d.idle = append(d.idle, e.Workers...); e.Notice != "" {
		d.notice("%s", e.Notice)
	}
	if e.Err != nil && !d.committing && d.ctx.Err() == nil {
		d.end(Failed, e.Err.Error())
	}
}
