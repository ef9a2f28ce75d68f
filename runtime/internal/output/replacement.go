package output

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/mrt/mrt/runtime/internal/blob"
)

// A ReplacementPlan says what becomes of an earlier output, if only some of its folders are replaced.
type ReplacementPlan struct {
	Kept     []string    // the files of earlier jobs that stay
	Removed  []string    // the folders in the range that get no rows
	Shrunken []Shrinkage // the folders in the range that lose most of their rows

	replacement blob.Replacement
	// outgoing has the old parts that each new folder takes the place of.
	outgoing map[string][]*blob.Entry
}

// planReplacement works out what a commit of the parts would replace. It fails if that would delete anything that no job wrote.
func (t *Target) planReplacement(ctx context.Context, parts []Part) (ReplacementPlan, error) {
	old, err := t.inspectOld(ctx)
	s := ReplacementPlan{replacement: blob.Replacement{Names: []string{blob.Whole}, Old: old.entries}, outgoing: map[string][]*blob.Entry{}}
	if err != nil || t.Mode != ReplaceFolders || len(old.entries) == 0 {
		return s, err
	}
	replaced, above := map[string]bool{}, map[string]string{}
	for _, part := range parts {
		unit := t.unitOf(part)
		replaced[unit] = true
		for folder := path.Dir(unit); folder != "."; folder = path.Dir(folder) {
			above[folder] = unit
		}
	}
	maps.Copy(replaced, s.match(t.Layout, replaced))
	for _, e := range old.entries[1:] {
		switch _, goes := blob.Within(e.Name, replaced); {
		case e.Kind == blob.MountPoint && goes:
			return s, fmt.Errorf("it holds the mount point %q, which replacing its folder would empty", e.Name)
		case e.Kind == blob.Folder, e.Kind == blob.MountPoint:
		case goes && !t.isJobEntry(e, old):
			return s, fmt.Errorf("it holds %q, which no job wrote, and replacing its folder would delete; move that away", e.Name)
		case e.Kind == blob.Special && above[e.Name] != "":
			return s, fmt.Errorf("%q is a link, and the job would write %s through it; put the folder itself there", e.Name, above[e.Name])
		case !goes && t.isJobEntry(e, old) && !isMarker(e.Name) && path.Base(e.Name) != finderFile:
			s.Kept = append(s.Kept, e.Name)
		}
	}
	s.replacement.Names = append(outermost(replaced), skippedFile, manifestFile, listFile)
	return s, nil
}

// match finds the new folder that takes each old file's place. It returns the old folders that are deleted without being written
// again: those in the range that get no rows, and those in the former spelling.
func (p *ReplacementPlan) match(l FolderLayout, written map[string]bool) map[string]bool {
	successorOf, others := l.successors(written), map[string]bool{}
	for i := range p.replacement.Old {
		e := &p.replacement.Old[i]
		folder := path.Dir(e.Name)
		if e.Kind == blob.Folder || e.Kind == blob.MountPoint || folder == blob.Whole {
			continue
		}
		owner, isOwned := l.ranged(folder)
		if isOwned {
			folder = owner
		} else if outer, has := blob.Within(folder, written); has {
			folder = outer
		}
		switch successor := successorOf(folder); {
		case successor != "":
			p.outgoing[successor] = append(p.outgoing[successor], e)
		case !isOwned:
			continue
		case !others[folder]:
			p.Removed = append(p.Removed, folder)
		}
		if !written[folder] {
			others[folder] = true
		}
	}
	return others
}

// unitOf returns the path that is replaced as a whole when a part is committed: the folder that the range owns, or else the part's
// own folder, or the part itself if it is a task's own file.
func (t *Target) unitOf(part Part) string {
	folder := path.Dir(part.Name)
	if owned, is := t.Layout.ranged(folder); is {
		return owned
	} else if folder == "." || part.Alone {
		return part.Name
	}
	return folder
}

// outermost returns the sorted names that lie in none of the others, without the markers.
func outermost(names map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(names)), func(name string) bool {
		_, isInner := blob.Within(path.Dir(name), names)
		return isInner || isMarker(name)
	})
}
