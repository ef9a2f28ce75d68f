package driver

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/internal/proc"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// claim reserves the output, unless that is standard output.
func (d *Driver) claim(described *wire.Pipeline, protected iter.Seq[string]) (err error) {
	out := d.spec.Output
	if out.Path == spec.StandardStream {
		return nil
	}
	o := output.Options{
		SingleFile: out.SingleFile, MayShrink: d.options.Overwrite, Protected: protected,
		Suffixes: map[string]string{}, Layout: output.NewLayout(styleOf(d.spec, described), out),
	}
	for _, name := range append(slices.Collect(maps.Keys(out.Folders)), "") {
		o.Suffixes[name] = output.Suffix(out, cmp.Or(out.Formats[name], out.Format))
	}
	if out.Replace == spec.ReplaceFolders {
		o.Mode = output.ReplaceFolders
	} else if d.options.Overwrite && !d.spec.HadKeptFolders() {
		o.Mode = output.ReplaceAll
	}
	o.Job = desc.NewHasher().Add(proc.Self().Host, store.RecordOf(d.spec).Spec).Key().String()
	if d.target, err = output.Claim(d.ctx, d.options.FS, out.Path, o); err == nil && d.target.FinishedEarlier() {
		d.ledger.notice("an earlier job had stopped in its commit to %s, which has now been finished", out.Path)
	}
	if errors.Is(err, output.ErrExists) && d.spec.StopsAt() != "" {
		return manifest.OutputExists.Wrap(untilOutputExists(d.spec))
	}
	return outputError(err)
}

// untilOutputExists is the error for an --until job whose output exists. It suggests another path, since this one may hold
// the whole job's output.
func untilOutputExists(s *spec.Spec) error {
	other := "or pass --overwrite to replace all that it holds"
	if s.HadKeptFolders() {
		other = "since even --overwrite must keep this job's folders"
	}
	return fmt.Errorf("output %s: it already exists; give --until a new place, as with --set output.path=peek, %s", s.Output.Path, other)
}

func outputError(err error) error {
	switch {
	case errors.Is(err, output.ErrExists):
		return manifest.OutputExists.Wrap(err)
	case errors.Is(err, blob.ErrBusy):
		return manifest.OutputBusy.Wrap(err)
	}
	return manifest.BadOutput.Wrap(err)
}
