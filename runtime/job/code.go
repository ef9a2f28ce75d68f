package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/plugin-sdk/wire"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/code"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/internal/task"
	"github.com/mrt/mrt/runtime/spec"
)

// A site is a place in a spec where code runs.
type site struct {
	stage, input int // input is 0 unless the role is map
	role         wire.Role
}

// A use is the code that the spec names for a site.
type use struct {
	site
	spec.Role
	swappedScript string // takes the place of the command's first script
}

// uses lists the mappers, combiners and reducers of a spec, those left out too.
func uses(s *spec.Spec) (all []use) {
	for i, stage := range s.Stages {
		for j, in := range stage.Inputs {
			all = append(all, use{site: site{i, j, wire.Map}, Role: in.Map})
		}
		all = append(all, use{site: site{i, 0, wire.Combine}, Role: stage.Combine}, use{site: site{i, 0, wire.Reduce}, Role: stage.Reduce})
	}
	return all
}

// A codebase is one generation of all of a job's code.
type codebase struct {
	roles  map[site]task.Role
	served map[string]wire.Description // by the binary's hash
	side   []store.Bundle              // for each stage
}

func (c codebase) clone() codebase {
	return codebase{maps.Clone(c.roles), maps.Clone(c.served), c.side}
}

// of returns one stage's code.
func (c codebase) of(index int, stage *spec.Stage) task.Code {
	code := task.Code{
		Combine: c.roles[site{index, 0, wire.Combine}], Reduce: c.roles[site{index, 0, wire.Reduce}],
		Partition: c.roles[site{index, 0, wire.Partition}], Params: stage.Params,
	}
	if c.side != nil {
		code.Side = c.side[index]
	}
	for i := range stage.Inputs {
		code.Maps = append(code.Maps, c.roles[site{index, i, wire.Map}])
	}
	return code
}

// choosePartitioners gives each stage that wants one the Partitioner of the first of its plugins that has one.
func (c codebase) choosePartitioners(s *spec.Spec) error {
	for i, stage := range s.Stages {
		if stage.Shuffle.Partitioner != spec.ByPlugin || stage.ReduceTasks == 0 {
			continue
		}
		all := uses(s)
		chosen := slices.IndexFunc(all, func(u use) bool {
			served := c.served[c.roles[u.site].Binary.SHA256]
			job, err := served.Pick(u.role, u.Entry)
			return u.stage == i && err == nil && slices.Contains(served.Jobs[job].Roles, wire.Partition)
		})
		if chosen < 0 {
			return errors.New(`shuffle.partitioner is "plugin", but the job's plugins lack the partition role: set Partitioner in the sdk.Job, or choose "hash"`)
		}
		u := all[chosen]
		role := c.roles[u.site]
		served := c.served[role.Binary.SHA256]
		job, _ := served.Pick(u.role, u.Entry)
		c.roles[site{i, 0, wire.Partition}] = task.Role{Binary: role.Binary, Entry: served.Jobs[job].Name, Reached: role.Reached}
	}
	return nil
}

// A loader snapshots plugins into a job's directory, and checks them.
type loader struct {
	spec *spec.Spec
	dir  *store.Job
}

func (l loader) loadAll(ctx context.Context) (codebase, error) {
	side := make([]store.Bundle, len(l.spec.Stages))
	for i, stage := range l.spec.Stages {
		var err error
		if same := slices.IndexFunc(l.spec.Stages[:i], func(s spec.Stage) bool { return slices.Equal(s.SideFiles, stage.SideFiles) }); same >= 0 {
			side[i] = side[same]
		} else if len(stage.SideFiles) > 0 {
			side[i], err = l.dir.Bundle(ctx, stage.SideFiles)
		}
		if err != nil {
			return codebase{}, err
		}
	}
	c, err := l.load(ctx, uses(l.spec), side)
	if err != nil {
		return c, err
	}
	return c, c.choosePartitioners(l.spec)
}

func (l loader) load(ctx context.Context, wanted []use, side []store.Bundle) (codebase, error) {
	c := codebase{map[site]task.Role{}, map[string]wire.Description{}, side}
	binaries := map[string]store.Binary{}
	for _, u := range wanted {
		var err error
		if len(u.Command) > 0 {
			if c.roles[u.site], err = l.loadCommand(ctx, u, side[u.stage]); err != nil {
				return c, fmt.Errorf("%s.command: %w", l.keyOf(u), err)
			}
			continue
		}
		if u.Plugin == "" {
			c.roles[u.site] = task.Role{Builtin: u.Builtin}
			continue
		}
		binary, known := binaries[u.Plugin]
		if !known {
			if binary, err = store.Store(l.spec.Runtime.WorkDir).Snapshot(ctx, l.dir, u.Plugin); err == nil {
				c.served[binary.SHA256], err = l.probe(ctx, binary)
			}
			binaries[u.Plugin] = binary
		}
		if err == nil {
			_, err = c.served[binary.SHA256].Pick(u.role, u.Entry)
		}
		if err != nil {
			return c, fmt.Errorf("%s.plugin %s: %w", l.keyOf(u), u.Plugin, err)
		}
		c.roles[u.site] = task.Role{Binary: binary, Entry: u.Entry, Reached: l.reachedByWrapper(u, binary)}
	}
	return c, nil
}

// reachedByWrapper returns what a plugin reaches if it is a script around the real one.
func (l loader) reachedByWrapper(u use, binary store.Binary) map[string]store.Key {
	if !hasInterpreterLine(binary.Path) {
		return nil
	}
	return code.Reach(nil, []string{binary.Path}, l.getenv(u))
}

// keyOf returns the table of the spec that a use stands in.
func (l loader) keyOf(u use) string {
	if len(l.spec.Stages) == 1 {
		return string(u.role)
	}
	return fmt.Sprintf("stage.%s.%s", l.spec.Stages[u.stage].Name, u.role)
}

func (l loader) probe(ctx context.Context, binary store.Binary) (wire.Description, error) {
	d, err := child.Probe(ctx, child.Config{
		Binary: binary.Path, Env: environment(l.spec), Dir: filepath.Dir(l.spec.Path), SocketDir: l.dir.TempDir, Timeout: l.spec.Runtime.Timeout,
	})
	if f, ok := errors.AsType[*child.Failure](err); ok {
		err = errors.New("it " + f.Message + indented(f.Detail))
	}
	return d, err
}

func environment(s *spec.Spec) (env []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		env = append(env, name+"="+s.Env[name])
	}
	return env
}
