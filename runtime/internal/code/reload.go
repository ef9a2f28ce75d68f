package code

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// Reload is Load for a swap. The scripts of a pipeline's steps import their modules from the side files, so
// a swap of such a job takes all the scripts and the side files as they are now.
func (l *Loader) Reload(ctx context.Context, wanted []Use) (Set, error) {
	if len(l.Spec.Commands) == 0 || len(wanted) == 0 {
		return l.Load(ctx, wanted)
	}
	files := l.Spec.Stages[0].SideFiles
	if stamp := stampOfFiles(files); stamp != l.sideStamp {
		side, err := l.bundle(ctx, files)
		if err != nil {
			return Set{}, err
		}
		l.side, l.sideStamp = []desc.Bundle{side}, stamp
	}
	plugin := slices.DeleteFunc(slices.Clone(wanted), Use.isStepCommand)
	return l.Load(ctx, append(plugin, Uses(l.Spec)[1:]...))
}

// stampOfFiles returns a key that changes whenever one of the side files on a disk does.
func stampOfFiles(files []spec.SideFile) desc.Key {
	h := desc.NewHasher()
	for _, f := range files {
		root, _ := filepath.EvalSymlinks(f.Path) // a URL gives an empty root, and so adds nothing
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			addStamp(h, path)
			return err
		})
	}
	return h.Key()
}
