package driver

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/cluster"
	"github.com/mrt/mrt/runtime/internal/cluster/kubernetes"
	"github.com/mrt/mrt/runtime/internal/cluster/slurm"
	"github.com/mrt/mrt/runtime/internal/plan"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// checkExecutor refuses a runtime.scratch that lies inside the output, and on Kubernetes any path that the pods could
// not reach.
func checkExecutor(s *spec.Spec, o Options) error {
	if scratch, out := s.Runtime.Scratch, s.Output.Path; scratch != "" && strings.HasPrefix(scratch+"/", out+"/") {
		return fmt.Errorf("runtime.scratch lies in the output %s: choose a folder beside it", out)
	}
	if s.Runtime.Executor != spec.OnKubernetes {
		return nil
	}
	const remedy = `on Kubernetes the pods share no disk: give an s3:// URL, or set runtime.executor = "local"`
	for _, stage := range s.Stages {
		for _, in := range stage.Inputs {
			if at := slices.IndexFunc(in.Paths, func(path string) bool { return !blob.IsObject(path) }); at >= 0 {
				return fmt.Errorf("input.paths has %q, and %s", in.Paths[at], remedy)
			}
		}
	}
	switch {
	case !blob.IsObject(s.Output.Path):
		return fmt.Errorf("output.path is %q, and %s", s.Output.Path, remedy)
	case s.Runtime.Scratch == "":
		return errors.New("runtime.scratch is not set, and " + remedy)
	case o.ProfileDir != "":
		return errors.New(`--profile cannot fetch profiles from pods: set runtime.executor = "local" for that`)
	}
	return nil
}

func (d *Driver) openScratch() (err error) {
	if url := d.spec.Runtime.Scratch; url != "" {
		if _, err := blob.At(d.ctx, d.options.FS, url).Stat(blob.Join(url, d.dir.ID+"/")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return manifest.BadSpec.Wrap(fmt.Errorf("runtime.scratch: %w", err))
		}
		d.scratch, err = d.dir.UseScratch(url)
	}
	return err
}

func (d *Driver) startExecutor(p *plan.Plan, budget plan.Budget) (cluster.Executor, error) {
	o, config, executor := d.options, cluster.RemoteConfig{Plan: p}, d.spec.Runtime.Executor
	switch {
	case o.Executor != nil:
		return o.Executor(budget), nil
	case executor != spec.OnSlurm && executor != spec.OnKubernetes:
		return cluster.Local(o.FS, budget, d.dir.Path("scratch"), d.dir.TempDir), nil
	case executor == spec.OnKubernetes:
		o.Worker = cmp.Or(d.spec.Kubernetes.Worker, o.Worker)
	}
	path, err := exec.LookPath(cmp.Or(o.Worker, "mrt"))
	if err != nil {
		return nil, fmt.Errorf("the nodes need an mrt to run: %w; correct kubernetes.worker, or set job.Options.Worker", err)
	}
	// The nodes run a snapshot, since that lies in the work directory, which Slurm's nodes see, and does not change
	// when mrt is upgraded.
	worker, err := d.loader.Snapshot(d.ctx, path, nil)
	if err != nil {
		return nil, fmt.Errorf("the nodes' mrt, %s: %w", path, err)
	}
	config.Worker = worker.Path
	if executor == spec.OnSlurm {
		config.Paths = sharedPaths(p, d.dir, o.ProfileDir)
		config.Launcher, err = slurm.New(d.spec)
	} else {
		config.SharedNothing = &cluster.SharedNothing{JobDir: d.dir.Dir, Scratch: d.scratch, OwnIdentity: d.spec.Kubernetes.ServiceAccount != ""}
		config.Launcher, err = kubernetes.New(d.spec, d.dir.ID, worker.Path)
	}
	if err != nil {
		return nil, err
	}
	return cluster.Remote(d.ctx, config)
}

// sharedPaths returns the paths that the nodes must be able to see. It lists only one input file for each directory.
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
