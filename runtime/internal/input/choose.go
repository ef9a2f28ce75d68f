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

// A FileChoice asks for a few of an input's files. The zero value asks for all.
type FileChoice struct {
	Files       int  // roughly how many files are wanted
	Spread      bool // take files from all over the input, instead of its first ones
	sniffed     int  // how many files are sniffed during the listing, or 0 for all
	leastFiles  int  // a bucket is listed further until it has given this many files, and at least one
	enoughNames int  // one listing of a bucket may stop after this many names; 0 means no limit
}

func (c FileChoice) takesAll() bool { return c.Files == 0 }

// listsBelow reports whether a bucket is asked for all levels of a folder at once, which gives the first files.
func (c FileChoice) listsBelow() bool { return !c.Spread }

// ListHead is [List] for a job that reads only the given number of records. With 0 it lists everything.
func ListHead(ctx context.Context, in spec.Input, records int64, stdin *desc.InputFile, leaveOut ...string) (Listing, error) {
	const mostSniffed, spareForEmptyFiles, mostFiles = 256, 1_000, 1 << 29
	choice := FileChoice{sniffed: int(min(records, mostSniffed))}
	if records == 0 || records > mostFiles {
		return list(ctx, in, stdin, choice, leaveOut)
	}
	choice.Files, choice.leastFiles = int(records)+spareForEmptyFiles, int(records)
	return ListSome(ctx, in, stdin, choice, leaveOut...)
}

// ListSome is [List] for sampling an input of any size. It enters only the folders that lead to the chosen files, and looks up no
// other file. In a bucket it lists only the first names of a large folder, since a store cannot be asked for those in the middle.
func ListSome(ctx context.Context, in spec.Input, stdin *desc.InputFile, choice FileChoice, leaveOut ...string) (Listing, error) {
	const filesGrowth, namesGrowth, namesToSpreadOver = 32, 8, 2_000
	choice.enoughNames = 2 * choice.Files // doubled, since some of the names may be hidden
	if choice.Spread {
		choice.enoughNames = max(choice.enoughNames, namesToSpreadOver)
	}
	for ; ; choice.enoughNames *= namesGrowth {
		listing, err := list(ctx, in, stdin, choice, leaveOut)
		switch found := len(listing.Files); {
		case err != nil, found > 0 && (found >= choice.leastFiles || !listing.isCut):
			return listing, err
		case !listing.Partial: // only a full listing can explain why there are no files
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

// choose yields the paths, entries or matches that the walk should follow. It calls found to learn how many files they have led to so far.
func choose[T any](l *lister, items []T, found func() int) iter.Seq[T] {
	return func(yield func(T) bool) {
		whole, before, chosen := l.choice, found(), items
		if whole.Spread && len(items) > 0 {
			chosen = Spaced(items, whole.Files)
			if len(chosen) == 1 { // rotate, since always taking the first would give hour 0 of every day
				chosen = items[before%len(items):][:1]
			}
			l.partial = l.partial || len(chosen) < len(items)
			defer func() { l.choice = whole }()
		}
		for i, item := range chosen {
			if whole.Spread { // the part of their shares that earlier items did not use goes to the later ones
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

// chooseURLs makes the whole choice before any URL is looked up, since the lookups run concurrently.
func (l *lister) chooseURLs(urls []string) (chosen []string) {
	for url := range choose(l, urls, func() int { return len(chosen) }) {
		chosen = append(chosen, url)
	}
	return chosen
}

// candidates drops the entries of a folder that the walk would skip, so that they do not use up the choice.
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
	if x := &l.exclude; !e.IsDir() && len(x.names)+len(x.relative)+len(x.absolute) == 0 { // this avoids building a path for each name of a huge folder
		return false
	}
	path := blob.Join(dir, e.Name())
	return e.IsDir() && l.ranges.skips(path) || l.isExcluded(path)
}

// candidates is [lister.candidates] for the entries that match a segment of a pattern. It sorts folders as the paths below them sort.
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
