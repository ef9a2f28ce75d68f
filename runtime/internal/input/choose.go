package input

import (
	"context"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// A Choice asks for a few of an input's files. The zero value asks for all.
type Choice struct {
	Files       int  // about how many
	Spread      bool // they lie all over the input, and are not its first
	opened      int  // how many are looked into while they are listed, or 0 for all
	leastFiles  int  // a bucket is listed further while it has given fewer files, or none
	enoughNames int  // one listing of a bucket may end after so many names, unless that is 0
}

func (c Choice) takesAll() bool { return c.Files == 0 }

// listsBelow reports whether a bucket is asked for all levels of a folder at once, which gives the first files.
func (c Choice) listsBelow() bool { return !c.Spread }

// ListHead is [List] for a job that reads only so many records, or all if that is 0.
func ListHead(ctx context.Context, in spec.Input, records int64, stdin *desc.InputFile, leaveOut ...string) (Listing, error) {
	const mostOpened, spareForEmptyFiles, mostFiles = 256, 1_000, 1 << 29
	choice := Choice{opened: int(min(records, mostOpened))}
	if records == 0 || records > mostFiles {
		return list(ctx, in, stdin, choice, leaveOut)
	}
	choice.Files, choice.leastFiles = int(records)+spareForEmptyFiles, int(records)
	return ListSome(ctx, in, stdin, choice, leaveOut...)
}

// ListSome is [List] for a look at an input of any size. It enters only the folders that lead to the chosen files, and looks up no other file.
// In a bucket it lists only the first names of a large folder, since it cannot ask for those in the middle.
func ListSome(ctx context.Context, in spec.Input, stdin *desc.InputFile, choice Choice, leaveOut ...string) (Listing, error) {
	const filesGrowth, namesGrowth, namesToSpreadOver = 32, 8, 2_000
	choice.enoughNames = 2 * choice.Files // which leaves room for hidden ones
	if choice.Spread {
		choice.enoughNames = max(choice.enoughNames, namesToSpreadOver)
	}
	for ; ; choice.enoughNames *= namesGrowth {
		listing, err := list(ctx, in, stdin, choice, leaveOut)
		switch found := len(listing.Files); {
		case err != nil, found > 0 && (found >= choice.leastFiles || !listing.isCut):
			return listing, err
		case !listing.Partial: // only a whole listing can say why there is nothing
			return List(ctx, in, stdin, leaveOut...)
		case found == 0:
			choice.Files *= filesGrowth
		}
	}
}

// Spaced returns up to n items at even distances, with the first and the last among them.
func Spaced[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	spaced := make([]T, n)
	for i := range spaced {
		spaced[i] = items[i*(len(items)-1)/max(n-1, 1)]
	}
	return spaced
}

// choose yields the paths, entries or matches to go on with. Found counts the files that they have led to.
func choose[T any](l *lister, items []T, found func() int) iter.Seq[T] {
	return func(yield func(T) bool) {
		whole, before, chosen := l.choice, found(), items
		if whole.Spread && len(items) > 0 {
			chosen = Spaced(items, whole.Files)
			if len(chosen) == 1 { // always the first would give the hour 0 of every day
				chosen = items[before%len(items):][:1]
			}
			l.partial = l.partial || len(chosen) < len(items)
			defer func() { l.choice = whole }()
		}
		for i, item := range chosen {
			if whole.Spread { // what the earlier items have left of their shares goes to the later ones
				l.choice.Files = max((whole.Files-(found()-before))/(len(chosen)-i), 1)
			} else if !whole.takesAll() && found()-before >= whole.Files {
				l.partial = true
				return
			}
			if !yield(item) {
				return
			}
		}
	}
}

func (l *lister) countFiles() int { return len(l.files) + l.postponed.files }

func (g *glob) countMatches() int { return len(g.matches) + g.postponed.files }

// chooseURLs chooses before any is looked up, since they are looked up side by side.
func (l *lister) chooseURLs(urls []string) (chosen []string) {
	for url := range choose(l, urls, func() int { return len(chosen) }) {
		chosen = append(chosen, url)
	}
	return chosen
}

// candidates drops the entries of a folder that would be passed over, so that no choice is spent on them.
func (l *lister) candidates(dir string, entries []fs.DirEntry) []fs.DirEntry {
	if l.choice.takesAll() {
		return entries
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return isHidden(e.Name()) || l.isUnwanted(dir, e) })
	l.nested = l.nested || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return l.isFolder(dir, e) })
	return entries
}

func (l *lister) isFolder(dir string, e fs.DirEntry) bool {
	if e.Type()&fs.ModeSymlink == 0 {
		return e.IsDir()
	}
	info, err := l.stores.At(dir).Stat(blob.Join(dir, e.Name()))
	return err == nil && info.IsDir()
}

func (l *lister) isUnwanted(dir string, e fs.DirEntry) bool {
	if x := &l.exclude; !e.IsDir() && len(x.names)+len(x.relative)+len(x.absolute) == 0 { // which spares a huge folder a path for each name
		return false
	}
	path := blob.Join(dir, e.Name())
	return e.IsDir() && l.ranges.passesOver(path) || l.isExcluded(path)
}

// candidates is the same for the entries that match a segment of a pattern. It puts folders in the order of the paths below them.
func (g *glob) candidates(dir string, entries []fs.DirEntry, rest []string) []fs.DirEntry {
	if g.choice.takesAll() {
		return entries
	}
	last := len(rest) == 0
	if !last {
		slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name()+"/", b.Name()+"/") })
	}
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		unwanted := g.isUnwanted(dir, e)
		g.anyExcluded = g.anyExcluded || unwanted && last
		return unwanted || last && isHidden(e.Name())
	})
}
