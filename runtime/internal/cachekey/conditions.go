package cachekey

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/inherit"
	"github.com/mrt/mrt/runtime/internal/opened"
	"github.com/mrt/mrt/runtime/spec"
)

// Limits returns the settings that decide whether a record kills or hangs a mapper.
func Limits(r spec.Runtime) map[string]string {
	return map[string]string{
		"runtime.timeout": r.Timeout.String(), "runtime.memory": fmt.Sprint(r.Memory), "runtime.task_memory": fmt.Sprint(r.TaskMemory),
	}
}

// DataChange says how a task's input, or its limits for skipping, differ from those of a stored result. It returns ""
// if they do not. The paths are those of the task's splits.
func DataChange(then, now *desc.Conditions, paths []string) string {
	if then.SampleFallback != now.SampleFallback {
		return "its input changed"
	}
	if then.Exclude != (desc.Key{}) && then.Exclude != now.Exclude {
		return "it read an archive, and input.exclude changed"
	}
	for i, inode := range then.Inodes[:min(len(then.Inodes), len(now.Inodes))] {
		if inode != now.Inodes[i] {
			return fmt.Sprintf("%s leads to another file than it did", paths[i])
		}
	}
	if names := differing(then.Limits, now.Limits); then.Limits != nil && names != nil {
		return fmt.Sprintf("it skipped records on which the code crashed or hung, and %s changed", list(names))
	}
	return ""
}

// CodeChange says why the same code may behave differently now than it did then. It returns "" if there is no such
// reason.
func CodeChange(then, now *desc.Conditions, checker *opened.Checker, ignoreEnv []string) string {
	if paths := checker.Changed(then.Files); paths != nil {
		for i, path := range paths {
			paths[i] = opened.Describe(path)
		}
		return fmt.Sprintf("%s changed, which its code may have read; name a file that cannot change the result in runtime.ignore_files", list(slices.Compact(paths)))
	}
	if then.Numbering != (desc.Key{}) && now.Numbering != (desc.Key{}) && then.Numbering != now.Numbering {
		return "its code names the task's number or the like, which changed"
	}
	if then.WorkingDir != now.WorkingDir {
		return fmt.Sprintf("its plugin ran in %s, and would now run in %s", then.WorkingDir, now.WorkingDir)
	}
	names := slices.DeleteFunc(differing(then.Variables, now.Variables), func(name string) bool {
		return matchesAny(ignoreEnv, name) || !inherit.IsCompared(name+"=") // an earlier release recorded variables that are not compared
	})
	if len(names) > 0 {
		return fmt.Sprintf("the inherited variable %s changed; name one that cannot change the result in runtime.ignore_env", list(names))
	}
	return ""
}

// differing returns the sorted names that only one map has, or whose values differ.
func differing[V comparable](a, b map[string]V) (names []string) {
	for name := range maps.Keys(a) {
		if other, ok := b[name]; !ok || other != a[name] {
			names = append(names, name)
		}
	}
	for name := range maps.Keys(b) {
		if _, ok := a[name]; !ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func list(names []string) string {
	const shown = 10
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
