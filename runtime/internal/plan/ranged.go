package plan

import (
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// A range of folders moves every night. So that the cache still has the other days, a folder's tasks depend on that folder
// alone, and their number of partitions changes only in a few long steps.
const (
	rangedSplitSize  = planner.TaskBytes / 2 // of a pipeline
	rangedPackBeyond = 32
)

func (s *Stage) readsRange() bool {
	for i, files := range s.Files {
		if files != nil && s.Inputs[i].Ranges != nil {
			return true
		}
	}
	return false
}

// steadyReduceTasks changes less often with the input than reduceTasks, since another number maps every folder again.
func steadyReduceTasks(bytes int64) int {
	const gibibyte = 1 << 30
	switch {
	case bytes <= 2*gibibyte:
		return 4
	case bytes <= 64*gibibyte:
		return 64
	}
	return reduceTasks(bytes, planner.TaskBytes)
}

// byRangedFolder cuts splits wherever the innermost folder that a range names changes.
func byRangedFolder(ranges []spec.Range, splits []desc.Split) (groups [][]desc.Split) {
	folderOf := func(s desc.Split) string {
		end := 0
		for _, r := range ranges {
			if at := strings.LastIndex(s.File.Path[:strings.LastIndexByte(s.File.Path, '/')+1], "/"+r.Name+"="); at >= 0 {
				end = max(end, at+1+strings.IndexByte(s.File.Path[at+1:], '/'))
			}
		}
		return s.File.Path[:end]
	}
	for len(splits) > 0 {
		first := folderOf(splits[0])
		n := slices.IndexFunc(splits, func(s desc.Split) bool { return folderOf(s) != first })
		if n < 0 {
			n = len(splits)
		}
		groups, splits = append(groups, splits[:n:n]), splits[n:]
	}
	return groups
}
