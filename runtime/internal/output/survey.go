package output

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/mrt/mrt/runtime/internal/blob"
)

// A Survey is what becomes of an earlier output, if only some of its folders are replaced.
type Survey struct {
	Kept     []string    // the files of earlier jobs that stay
	Removed  []string    // the folders in the range that get no rows
	Shrunken []Shrinkage // those that lose most of them

	replacement blob.Replacement
	// outgoing has the old parts that each new folder takes the place of.
	outgoing map[string][]blob.Entry
}

// survey fails if a commit of some parts would delete what no job wrote.
func (t *Target) survey(ctx context.Context, parts []Part) (Survey, error) {
	old, err := t.inspect(ctx)
	s := Survey{replacement: blob.Replacement{Names: []string{blob.Whole}, Old: old.entries}, outgoing: map[string][]blob.Entry{}}
	if err != nil || t.Mode != ReplaceFolders || len(old.entries) == 0 {
		return s, err
	}
	written, above := map[string]bool{}, map[string]string{}
	for _, part := range parts {
		unit := t.unitOf(part)
		written[unit] = true
		for folder := path.Dir(unit); folder != "."; folder = path.Dir(folder) {
			above[folder] = unit
		}
	}
	replaced, successorOf := maps.Clone(written), t.Layout.successors(written)
	for _, e := range old.entries[1:] {
		if e.Kind == blob.Folder || e.Kind == blob.MountPoint || path.Dir(e.Name) == blob.Whole {
			continue
		}
		if folder, isOwned := t.Layout.ranged(path.Dir(e.Name)); isOwned {
			if successor := successorOf(folder); successor != "" {
				s.outgoing[successor] = append(s.outgoing[successor], e)
			} else if !replaced[folder] {
				s.Removed = append(s.Removed, folder)
			}
			replaced[folder] = true
		} else if successor := successorOf(path.Dir(e.Name)); successor != "" {
			replaced[path.Dir(e.Name)] = true
			s.outgoing[successor] = append(s.outgoing[successor], e)
		} else if folder, goes := blob.Within(path.Dir(e.Name), written); goes {
			s.outgoing[folder] = append(s.outgoing[folder], e)
		}
	}
	for _, e := range old.entries[1:] {
		switch _, goes := blob.Within(e.Name, replaced); {
		case e.Kind == blob.MountPoint && goes:
			return s, fmt.Errorf("it holds the mount point %q, which replacing its folder would empty", e.Name)
		case e.Kind == blob.Folder, e.Kind == blob.MountPoint:
		case goes && !t.isJobs(e, old):
			return s, fmt.Errorf("it holds %q, which no job wrote, and replacing its folder would delete; move that away", e.Name)
		case e.Kind == blob.Special && above[e.Name] != "":
			return s, fmt.Errorf("%q is a link, and the job would write %s through it; put the folder itself there", e.Name, above[e.Name])
		case !goes && t.isJobs(e, old) && !isMarker(e.Name) && path.Base(e.Name) != finderFile:
			s.Kept = append(s.Kept, e.Name)
		}
	}
	s.replacement.Names = append(outermost(replaced), skippedFile, manifestFile, listFile)
	return s, nil
}

// unitOf returns what is replaced as one for a part's sake: the folder that the range owns, its own folder, or itself if it is a task's own file.
func (t *Target) unitOf(part Part) string {
	folder := path.Dir(part.Name)
	if owned, is := t.Layout.ranged(folder); is {
		return owned
	} else if folder == "." || part.Alone {
		return part.Name
	}
	return folder
}

// outermost sorts the names that lie in none of the others, less the markers.
func outermost(names map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(names)), func(name string) bool {
		_, isInner := blob.Within(path.Dir(name), names)
		return isInner || isMarker(name)
	})
}
