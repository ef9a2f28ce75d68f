package plan

import (
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// A job with input.range reads a window of folders that moves from one run to the next, as by a day every night. So
// that the cache can reuse the work on the folders that stay, a folder's tasks depend on that folder alone, and the
// number of partitions takes only a few values.
const (
	rangedSplitSize  = planner.TaskBytes / 2 // for a pipeline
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

// stableReduceTasks is like reduceTasks, but changes less often as the input grows, since a new number of partitions
// means that every folder is mapped again.
func stableReduceTasks(bytes int64) int {
	const gibibyte = 1 << 30
	switch {
	case bytes <= 2*gibibyte:
		return 4
	case bytes <= 64*gibibyte:
		return 64
	}
	return reduceTasks(bytes, planner.TaskBytes)
}

// byRangedFolder groups neighbouring splits by their folder, at the deepest level that one of the ranges names.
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
