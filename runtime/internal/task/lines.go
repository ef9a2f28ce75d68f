package task

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
)

// A lineResolver finds the line numbers of the places that a failure or a result names. Records are read and mapped
// with their offsets alone, so it reads the splits again, and only an attempt that names a place pays for that.
type lineResolver struct {
	*desc.Description
	replaced map[desc.RecordPosition]bool // the members of archives that the attempt left out
}

// placeOfFailure returns what a failure names in an input file, if anything.
func placeOfFailure(f *desc.Failure) (desc.RecordPosition, bool) {
	if f.Record != nil && f.Role == wire.Map {
		return f.Record.Position(), true
	}
	return f.Line.RecordPosition, f.Line.File != ""
}

// addToError returns an attempt's error with the line number of the place that it names.
func (l lineResolver) addToError(ctx context.Context, err error) error {
	if errors.Is(err, errCreatesFiles) {
		return err
	}
	f := *Classify(err) // a copy, since a search outcome may point to the original
	place, hasPlace := placeOfFailure(&f)
	if !hasPlace {
		return err
	}
	f.Line = l.findLines(ctx, []desc.RecordPosition{place})[place]
	return &f
}

// addToResult adds line numbers to the result's bad files and warnings, and to its list of skipped records.
func (l lineResolver) addToResult(ctx context.Context, r *desc.Result, skips *skipList) error {
	if l.Kind != desc.Map {
		return nil
	}
	places := slices.Clone(skips.places)
	for _, f := range r.BadFiles {
		places = append(places, f.RecordPosition)
	}
	for _, line := range r.WarningLines {
		places = append(places, line.RecordPosition)
	}
	lines := l.findLines(ctx, places)
	for i, f := range r.BadFiles {
		r.BadFiles[i].Line = lines[f.RecordPosition]
	}
	for kind, line := range r.WarningLines {
		r.WarningLines[kind] = lines[line.RecordPosition]
	}
	if err := ctx.Err(); err != nil || len(skips.places) == 0 {
		return err // a result that lacks lines must not be stored
	}
	return skips.addLines(r, lines)
}

// findLines returns the line of each place. It reads each split that holds any of them once.
func (l lineResolver) findLines(ctx context.Context, places []desc.RecordPosition) map[desc.RecordPosition]desc.Line {
	lines, byFile := map[desc.RecordPosition]desc.Line{}, map[string][]desc.RecordPosition{}
	for _, p := range places {
		// The name of an archive's member starts with the archive's path, so a place is listed under each leading part of its name.
		for end := len(p.File); end > 0 && p.Offset >= 0; end-- {
			if end == len(p.File) || p.File[end] == '/' {
				byFile[p.File[:end]] = append(byFile[p.File[:end]], p)
			}
		}
	}
	for _, read := range l.Reads {
		if len(byFile) == 0 || len(read.Splits) == 0 || !input.HasLines(l.Inputs[read.Input].Options) {
			continue
		}
		r := input.NewReader(ctx, l.Inputs[read.Input].Options)
		r.Replaced = l.replaced
		for _, split := range read.Splits {
			var own []desc.RecordPosition
			for _, p := range byFile[split.File.Path] {
				// A place may lie far outside the split, such as damage that planning found. The driver counts the
				// lines up to such a place, once for all tasks.
				if !split.File.Splittable() || p.Offset >= split.Start && p.Offset <= split.Start+2*split.Length {
					own = append(own, p)
				} else if lines[p].Number == 0 {
					lines[p] = desc.Line{RecordPosition: p, From: p.Offset, Number: 1}
				}
			}
			if len(own) > 0 {
				maps.Copy(lines, r.FindLines(split, own))
			}
		}
		r.Close()
	}
	return lines
}
