package input

import (
	"io/fs"

	"github.com/mrt/mrt/runtime/internal/blob"
)

// postponed holds the requests to a bucket that a walk for a [FileChoice] has put off. Which folder such a walk enters depends on what
// the earlier folders held, so it would have to wait for each request in turn. Instead it goes on as if each request had brought
// files, and is repeated once all have been answered concurrently. That takes about one walk for each level of folders. A walk of
// a whole input is too costly to repeat, and knows its next folders, so it calls [lister.listAhead] itself.
type postponed struct {
	queries []folderQuery
	paths   []string // the objects to look up
	files   int      // how many the answers are expected to bring
}

func (p *postponed) isEmpty() bool { return len(p.queries)+len(p.paths) == 0 }

// A statResult is the result of [blob.Store.Stat].
type statResult struct {
	info fs.FileInfo
	err  error
}

// addAll adds the elements of input.paths. It repeats the walk, keeping only the bucket's answers, until no request is postponed.
func (l *lister) addAll(paths []string) error {
	for start := *l; ; *l = start {
		l.listed, l.mayBeTable = map[fileIdentity]int{}, map[string][]tableFormat{}
		for typed := range choose(l, paths, l.countFiles) {
			// A postponed request can make a path seem to be missing. A real error recurs in the last walk.
			if err := l.addTyped(typed); err != nil && l.postponed.isEmpty() {
				return err
			}
		}
		if l.postponed.isEmpty() {
			return nil
		}
		fetchMissing(l.ctx, l.lookups, l.postponed.paths, func(path string) (found statResult, _ error) {
			found.info, found.err = l.stores.At(path).Stat(path)
			return found, nil
		})
		l.listAhead(l.postponed.queries)
		if err := l.ctx.Err(); err != nil {
			return err
		}
	}
}

// postpone reports whether a listing of a bucket is left for the next walk.
func (l *lister) postpone(q folderQuery) bool {
	if _, known := l.answers[q]; known || l.choice.takesAll() || l.stores.HasListed(q.dir) {
		return false
	}
	// A pattern with ** comes to each folder twice, and the second listing can be answered from the first.
	if earlier := l.postponed.queries; len(earlier) == 0 || earlier[len(earlier)-1].dir != q.dir {
		l.postponed.queries = append(earlier, q)
		l.expectFiles()
	}
	return true
}

// lookUp is [blob.Store.Stat]. An object counts as missing while its request is postponed.
func (l *lister) lookUp(path string) (fs.FileInfo, error) {
	if l.choice.takesAll() || !blob.IsObject(path) {
		return l.stores.At(path).Stat(path)
	}
	if found, known := l.lookups[path]; known {
		return found.info, found.err
	}
	l.postponed.paths = append(l.postponed.paths, path)
	if l.matched == nil { // A name after ** is tried in every folder, and is missing from most.
		l.expectFiles()
	}
	return nil, fs.ErrNotExist
}

func (l *lister) expectFiles() {
	if l.choice.Spread {
		l.postponed.files += l.choice.Files
	} else {
		l.postponed.files++
	}
}
