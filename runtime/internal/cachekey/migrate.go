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

// migrate brings the conditions of a result of revision 0 up to date. It returns why the result must not be reused, or
// "".
func (c *Candidate) migrate(r *desc.Result) string {
	if r.Conditions == nil {
		// The first release recorded no conditions, so the result gets the present ones.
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
	if c.now.Variables == nil {
		// The task ran no user code.
		return ""
	}
	// The code may have read any file beside the spec. The stamps that the result recorded are of an older kind, so
	// those files count as unchanged if their times are before the job's.
	files := opened.Files{}
	maps.Copy(files, c.environment.files.all().Files)
	for path := range r.Conditions.Files {
		maps.Copy(files, c.checker.Unchanged(path, c.Job.Created))
	}
	r.Conditions.Files, c.notice = files, uncheckedNotice
	return ""
}

// mayBeMisread reports whether an earlier release may have misread a result's input: that may be an archive, or it
// caused a warning which this release treats as an error.
func (c *Candidate) mayBeMisread(r *desc.Result) bool {
	doubted := slices.ContainsFunc(slices.Collect(maps.Keys(r.Warnings)), func(kind string) bool {
		return slices.Contains([]string{"quote", "padding", "decoder", "record_start", "nanoseconds"}, kind) || strings.HasPrefix(kind, "column ")
	})
	mayBeArchive := slices.ContainsFunc(c.splits, func(s desc.Split) bool { return s.File.Content.Packed() || s.File.Content == filetype.Unknown })
	return doubted || mayBeArchive && r.Conditions.Exclude != desc.Key{} || r.Counters["MAP_LOST_ORDERS"] > 0
}
