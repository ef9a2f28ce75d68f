package driver

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/cluster"
	"github.com/mrt/mrt/runtime/internal/cluster/slurm"
	"github.com/mrt/mrt/runtime/internal/code"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

func startExecutor(ctx context.Context, p *plan.Plan, budget plan.Budget, loader *code.Loader, o Options) (cluster.Executor, error) {
	dir := loader.Job
	switch {
	case o.Executor != nil:
		return o.Executor(budget), nil
	case p.Spec.Runtime.Executor != spec.OnSlurm:
		return cluster.Local(o.FS, budget, dir.Path("scratch"), dir.TempDir), nil
	}
	path, err := exec.LookPath(cmp.Or(o.Worker, "mrt"))
	if err != nil {
		return nil, fmt.Errorf("the nodes need an mrt to run: %w; set job.Options.Worker", err)
	}
	// A snapshot is on the shared file system, and stays as it is when mrt is upgraded.
	worker, err := loader.Snapshot(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("the nodes' mrt, %s: %w", path, err)
	}
	launcher, err := slurm.New(p.Spec)
	if err != nil {
		return nil, err
	}
	return cluster.Remote(ctx, cluster.RemoteConfig{Launcher: launcher, Plan: p, Worker: worker.Path, Paths: sharedPaths(p, dir, o.ProfileDir)})
}

// sharedPaths returns what the nodes must see. One input file stands for its directory.
func sharedPaths(p *plan.Plan, dir *store.Job, profileDir string) []string {
	paths, seen := []string{dir.Path("job"), filepath.Dir(p.Spec.Path)}, map[string]bool{}
	if profileDir != "" {
		paths = append(paths, profileDir)
	}
	for f := range p.Files() {
		if dir := filepath.Dir(f.Path); !seen[dir] && !blob.IsObject(f.Path) {
			paths, seen[dir] = append(paths, f.Path), true
		}
	}
	return paths
}
