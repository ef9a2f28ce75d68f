package input

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/format"
)

// Align tells each split of an aligned format where its first record begins. Damage that it finds is recorded in the file, so that
// all the file's splits report it. With thorough, it checks the whole of every file that has several splits, so that a job never
// goes on with only a part of a damaged file. If other errors occur, it returns that of the first file.
func Align(ctx context.Context, splits []*desc.Split, o desc.ReadOptions, workers int, thorough bool) error {
	traits := TraitsOf(o.Format)
	if !traits.Aligned && !thorough {
		return nil
	} else if !traits.Aligned && traits.Stored == filetype.Plain {
		return noteMistaken(ctx, splits, o)
	}
	var files []*desc.InputFile
	inner := map[*desc.InputFile][]*desc.Split{}
	for _, s := range splits {
		if s.Start > 0 && !s.File.Content.Packed() {
			if inner[s.File] == nil {
				files = append(files, s.File)
			}
			inner[s.File] = append(inner[s.File], s)
		}
	}
	var group errgroup.Group
	group.SetLimit(max(workers, 1))
	faults := make([]error, len(files))
	for i, f := range files {
		group.Go(func() error {
			faults[i] = withLine(ctx, noteDamage(f, alignFile(ctx, f, inner[f], o, max(workers/len(files), 1), thorough)), f, o)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return cmp.Or(faults...)
}

// noteMistaken marks as damaged each file that has several splits and holds another format. Only the first split can tell, since a
// later one may look right by itself.
func noteMistaken(ctx context.Context, splits []*desc.Split, o desc.ReadOptions) error {
	r := NewReader(ctx, o)
	defer r.Close()
	for _, s := range splits {
		if s.Start == 0 && s.Length < s.File.Size && s.File.Splittable() && r.format.Traits().Fields {
			if err := noteDamage(s.File, r.Open(desc.Split{File: s.File, Length: 1})); err != nil {
				return err
			}
		}
	}
	return nil
}

// noteDamage records an error in the file if it is damage, and returns any other error.
func noteDamage(f *desc.InputFile, err error) error {
	if bad, ok := BadFile(err); ok {
		f.Damage = &bad
		return nil
	}
	return err
}

// A splitGroup is consecutive splits of a file, which one pass aligns.
type splitGroup struct {
	from    desc.FirstRecord
	splits  []*desc.Split // the first is also the last of the previous group
	entries []desc.FirstRecord
	toEnd   bool
	err     error
}

// alignFile makes several passes at once. Each pass but the first guesses that its first line starts a record, which is usually
// true. The previous pass shows whether the guess was right, and a pass that guessed wrong is repeated.
func alignFile(ctx context.Context, f *desc.InputFile, splits []*desc.Split, o desc.ReadOptions, passes int, thorough bool) error {
	slices.SortFunc(splits, func(a, b *desc.Split) int { return cmp.Compare(a.Start, b.Start) })
	passes = min(passes, len(splits))
	if !TraitsOf(o.Format).Aligned {
		passes = 1
	}
	groups := make([]splitGroup, passes)
	var running sync.WaitGroup
	for i := range groups {
		s := &groups[i]
		s.splits, s.toEnd = splits[max(i*len(splits)/passes-1, 0):(i+1)*len(splits)/passes], thorough && i == passes-1
		running.Go(func() {
			if i > 0 {
				s.from.Offset = lineStart(ctx, f, s.splits[0].Start)
			}
			s.pass(NewReader(ctx, o), f)
		})
	}
	running.Wait()
	for i := range groups {
		s := &groups[i]
		if i > 0 && s.from != s.splits[0].FirstRecord {
			s.from = s.splits[0].FirstRecord
			s.pass(NewReader(ctx, o), f)
		}
		for j, entry := range s.entries {
			s.splits[j].FirstRecord = entry
		}
		if s.err != nil {
			return s.err
		}
	}
	return nil
}

// lineStart returns where the first line at or after an offset starts. Callers use it only as a guess, so it reports no error.
func lineStart(ctx context.Context, f *desc.InputFile, from int64) int64 {
	file, err := openListed(ctx, f)
	if err != nil {
		return from
	}
	defer file.Release()
	text := make([]byte, 64<<10)
	n, _ := file.ReadAt(text, from-1)
	return min(from+int64(max(bytes.IndexByte(text[:n], '\n'), 0)), f.Size)
}

func (s *splitGroup) pass(r *Reader, f *desc.InputFile) {
	defer r.Close()
	s.entries = nil
	err := r.Open(desc.Split{File: f, Start: s.from.Offset, Length: f.Size - s.from.Offset, FirstRecord: s.from})
	s.err = err
	if err != nil {
		return
	}
	aligner, ok := r.records.(format.Aligner)
	if !ok {
		for more := true; more; {
			more = r.Next()
		}
		s.entries, s.err = slices.Repeat([]desc.FirstRecord{{Offset: f.Size}}, len(s.splits)), r.err
		return
	}
	for _, split := range s.splits {
		var entry desc.FirstRecord
		if err == nil {
			entry, err = aligner.SkipTo(split.Start)
		}
		if errors.Is(err, io.EOF) {
			entry = desc.FirstRecord{Offset: f.Size}
		}
		s.entries = append(s.entries, entry)
	}
	if s.toEnd && err == nil {
		_, err = aligner.SkipTo(f.Size + 1)
	}
	r.finish(err)
	s.err = r.err
}
