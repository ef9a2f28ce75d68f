package code

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/child"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/escape"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/spec"
)

// A Loader snapshots a job's code into its directory, and checks it.
type Loader struct {
	Spec    *spec.Spec
	WorkDir store.WorkDir
	// SpareDir, if set, is used for builds when WorkDir cannot be written, so that a trial needs no right to write
	// there.
	SpareDir string
	Job      *store.Job
	Notice   func(string) // if set, it is called on another goroutine when a build takes long

	side      []desc.Bundle // the side files of each stage; only Reload changes them
	sideStamp desc.Key
	first     *typedPlugin // the pipeline that the job starts with
}

// LoadOwnerless loads a spec's code into a new job directory that belongs to no spec. The caller must discard the
// loader's Job.
func LoadOwnerless(ctx context.Context, s *spec.Spec, workDir store.WorkDir, notice func(string)) (*Loader, Set, error) {
	dir, err := workDir.Create(ctx, store.JobRecord{})
	if err != nil {
		return nil, Set{}, err
	}
	l := &Loader{Spec: s, WorkDir: workDir, Job: dir, Notice: notice}
	set, err := l.LoadAll(ctx)
	if err != nil {
		dir.Discard()
		return nil, set, err
	}
	return l, set, nil
}

// LoadAll loads the side files and every role, as the job starts with them.
func (l *Loader) LoadAll(ctx context.Context) (Set, error) {
	graph, err := l.Describe(ctx)
	if err != nil {
		return Set{}, err
	}
	if len(l.Spec.Commands) > 0 {
		l.sideStamp = stampOfFiles(l.Spec.Stages[0].SideFiles)
	}
	side := make([]desc.Bundle, len(l.Spec.Stages))
	for i, stage := range l.Spec.Stages {
		if same := slices.IndexFunc(l.Spec.Stages[:i], func(s spec.Stage) bool { return slices.Equal(s.SideFiles, stage.SideFiles) }); same >= 0 {
			side[i] = side[same]
		} else if len(stage.SideFiles) > 0 {
			side[i], err = l.bundle(ctx, stage.SideFiles)
		}
		if err != nil {
			return Set{}, err
		}
	}
	l.side = side
	if l.first != nil {
		c, err := l.Load(ctx, Uses(l.Spec)[1:])
		c.pipeline, c.roles[site{role: Pipeline}], c.Graph = l.first, l.first.role, *graph
		return c, err
	}
	c, err := l.Load(ctx, Uses(l.Spec))
	if err != nil {
		return c, err
	}
	c.Graph = *graph
	return c, c.choosePartitioners(l.Spec)
}

func (l *Loader) newSet() Set {
	c := Set{roles: map[site]desc.Role{}, served: map[string]wire.PluginDescription{}, stages: map[string]int{}, side: l.side, commands: l.Spec.Commands}
	for i, stage := range l.Spec.Stages {
		c.stages[stage.Name] = i
	}
	return c
}

// Load loads some roles. LoadAll must have been called before, since it loads the side files.
func (l *Loader) Load(ctx context.Context, wanted []Use) (Set, error) {
	c := l.newSet()
	binaries := map[string]desc.Binary{}
	for _, u := range wanted {
		var err error
		if u.role == Pipeline {
			if c.pipeline, err = l.loadPipeline(ctx, u); err != nil {
				return c, err
			}
			c.roles[u.site] = c.pipeline.role
			continue
		}
		if len(u.Command) > 0 {
			if c.roles[u.site], err = l.loadCommand(ctx, u, l.side[u.stage]); err != nil {
				return c, fmt.Errorf("%s.command: %w", l.specKey(u), err)
			}
			continue
		}
		if u.Plugin == "" {
			c.roles[u.site] = desc.Role{Builtin: u.Builtin}
			continue
		}
		binary, known := binaries[u.Plugin]
		if !known {
			var served wire.PluginDescription
			binary, served, err = l.probe(ctx, u.Plugin, nil)
			c.served[binary.SHA256] = served
			binaries[u.Plugin] = binary
		}
		if err == nil && c.served[binary.SHA256].Pipeline != nil {
			err = errors.New("it serves a pipeline: name it in pipeline.plugin alone, with no [map], [combine] or code in [reduce]")
		}
		if err == nil {
			_, err = c.served[binary.SHA256].Pick(u.role, u.Entry)
		}
		if err != nil {
			return c, fmt.Errorf("%s.plugin %s: %w", l.specKey(u), u.Plugin, err)
		}
		c.roles[u.site] = desc.Role{Binary: binary, Entry: u.Entry}
	}
	return c, nil
}

// specKey returns the name of the spec's table for a use.
func (l *Loader) specKey(u Use) string {
	if len(l.Spec.Stages) == 1 {
		return string(u.role)
	}
	return fmt.Sprintf("stage.%s.%s", l.Spec.Stages[u.stage].Name, u.role)
}

// probe snapshots a plugin, and asks it which roles it serves. If q is not nil, it also asks for the plugin's pipeline.
func (l *Loader) probe(ctx context.Context, plugin string, q *wire.Question) (binary desc.Binary, d wire.PluginDescription, err error) {
	config := child.Config{Env: desc.Environment(l.Spec.Env), Dir: filepath.Dir(l.Spec.Path), SocketDir: l.Job.TempDir, Timeout: l.Spec.Runtime.Timeout}
	binary, err = l.Snapshot(ctx, plugin, func(path string) (err error) {
		config.Binary = path
		d, err = child.Probe(ctx, config, q)
		return err
	})
	if f, ok := errors.AsType[*desc.Failure](err); ok {
		err = errors.New("it " + f.Message + escape.Indented(f.Detail))
	}
	return binary, d, err
}
