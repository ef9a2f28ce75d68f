package cachekey

import (
	"maps"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/opened"
)

const uncheckedNotice = "reusing results from an older mrt, which did not record all the files and variables that code reads; " +
	"if those have changed, run mrt clean and submit again"

// migrate brings the conditions of a result of revision 0 up to date. It returns why that is not to be reused, or nothing.
func (c *Candidate) migrate(r *desc.Result) string {
	if r.Conditions == nil { // the first release recorded none, so it gets the present ones
		if c.now.WorkingDir != "" && !c.sameDir {
			return "its plugin ran beside another spec, " + c.Job.Spec
		}
		r.Conditions = c.now.Of(r.Skipped() > 0, false)
		r.Conditions.Numbering, r.Conditions.Files = desc.Key{}, nil
	}
	if c.mayBeMisread(r) {
		return "an older mrt made it, from input that it may have misread or rounded"
	}
	r.Conditions.Revision = desc.CurrentRevision
	if c.now.Variables == nil { // it ran no code of the user's
		return ""
	}
	// Its code may have read any file beside the spec. Of the paths that it has, the stamps are of another kind, so their times must tell.
	files := opened.Files{}
	maps.Copy(files, c.surroundings.files.all().Files)
	for path := range r.Conditions.Files {
		maps.Copy(files, c.present.Unchanged(path, c.Job.Created))
	}
	r.Conditions.Files, c.notice = files, uncheckedNotice
	return ""
}

// mayBeMisread reports whether a result is of an archive, or had a warning at which mrt now stops.
func (c *Candidate) mayBeMisread(r *desc.Result) bool {
	doubted := slices.ContainsFunc(slices.Collect(maps.Keys(r.Warnings)), func(kind string) bool {
		return slices.Contains([]string{"quote", "padding", "decoder", "record_start", "nanoseconds"}, kind) || strings.HasPrefix(kind, "column ")
	})
	mayBeArchive := slices.ContainsFunc(c.splits, func(s desc.Split) bool { return s.File.Content.Packed() || s.File.Content == filetype.Unknown })
	return doubted || mayBeArchive && r.Conditions.Exclude != desc.Key{} || r.Counters["MAP_LOST_ORDERS"] > 0
}
