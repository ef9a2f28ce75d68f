package task

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
)

// Records are read and mapped by their offsets alone. Only an attempt that has to name some reads its splits again, for their lines.

// placeOfFailure returns what a failure names in an input file, if anything.
func placeOfFailure(f *desc.Failure) (desc.Place, bool) {
	if f.Record != nil && f.Role == wire.Map {
		return f.Record.Place(), true
	}
	return f.Line.Place, f.Line.File != ""
}

// withLine returns an attempt's error with the line of the place that it names.
func (a *attempt) withLine(ctx context.Context, err error) error {
	if errors.Is(err, errCreatesFiles) {
		return err
	}
	f := *Classify(err) // a verdict may share it
	place, hasPlace := placeOfFailure(&f)
	if !hasPlace {
		return err
	}
	f.Line = a.findLines(ctx, []desc.Place{place})[place]
	return &f
}

// addLines finds the lines of all that the result names.
func (a *attempt) addLines(ctx context.Context) error {
	r := a.result
	if a.Kind != desc.Map {
		return nil
	}
	places := slices.Clone(a.skips.places)
	for _, f := range r.BadFiles {
		places = append(places, f.Place)
	}
	for _, line := range r.WarningLines {
		places = append(places, line.Place)
	}
	lines := a.findLines(ctx, places)
	for i, f := range r.BadFiles {
		r.BadFiles[i].Line = lines[f.Place]
	}
	for kind, line := range r.WarningLines {
		r.WarningLines[kind] = lines[line.Place]
	}
	if err := ctx.Err(); err != nil || len(a.skips.places) == 0 {
		return err // a result that lacks lines must not be stored
	}
	return a.skips.addLines(r, lines)
}

// findLines reads each split that holds any of the places, once.
func (a *attempt) findLines(ctx context.Context, places []desc.Place) map[desc.Place]desc.Line {
	lines, byFile := map[desc.Place]desc.Line{}, map[string][]desc.Place{}
	for _, p := range places {
		// A member is named by its archive's path and its own.
		for end := len(p.File); end > 0 && p.Offset >= 0; end-- {
			if end == len(p.File) || p.File[end] == '/' {
				byFile[p.File[:end]] = append(byFile[p.File[:end]], p)
			}
		}
	}
	for _, read := range a.Reads {
		if len(byFile) == 0 || len(read.Splits) == 0 || !input.HasLines(a.Inputs[read.Input].Options) {
			continue
		}
		r := input.NewReader(ctx, a.Inputs[read.Input].Options)
		r.Replaced = a.bad.replaced
		for _, split := range read.Splits {
			var own []desc.Place
			for _, p := range byFile[split.File.Path] {
				// The driver counts up to a place elsewhere, such as damage that planning has found, once for all tasks.
				if !split.File.Splittable() || p.Offset >= split.Start && p.Offset <= split.Start+2*split.Length {
					own = append(own, p)
				} else if lines[p].Number == 0 {
					lines[p] = desc.Line{Place: p, From: p.Offset, Number: 1}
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

// addLines writes the finished list again, with the lines of its records.
func (s *skipList) addLines(r *desc.Result, lines map[desc.Place]desc.Line) error {
	path := filepath.Join(s.d.Dir, s.entry.Name)
	old, err := s.files.Open(path)
	if err != nil {
		return err
	}
	defer old.Release()
	if err := s.files.RemoveAll(path); err != nil {
		return err
	}
	file, err := s.files.Create(path)
	if err != nil {
		return err
	}
	defer file.Release()
	s.lines, s.entry.Size, s.entry.Sum = bufio.NewWriter(file), 0, 0
	err = RewriteSkipped(s, old, func(record *SkippedRecord) { record.SetLine(lines[record.Place()]) })
	r.Files[slices.IndexFunc(r.Files, func(f desc.ResultFile) bool { return f.Kind == desc.SkippedFile })] = s.entry
	return errors.Join(err, s.lines.Flush(), file.Close())
}

// A SkippedRecord is a line of _skipped.jsonl. What is not UTF-8 is also given exactly, in base64.
type SkippedRecord struct {
	File        string `json:"file"`
	FileBytes   []byte `json:"file_base64,omitempty"`
	Offset      int64  `json:"offset"`
	Line        int64  `json:"line,omitempty"`
	Record      string `json:"record"`
	RecordBytes []byte `json:"record_base64,omitempty"`
	Reason      string `json:"reason"`
	Step        string `json:"step,omitempty"` // of a pipeline
	// A task's own list has these in place of Line, until the commit adds the lines above the split.
	SplitStart  int64 `json:"split_start,omitempty"`
	LineInSplit int64 `json:"line_in_split,omitempty"`
}

// Place returns the record's place.
func (r *SkippedRecord) Place() desc.Place {
	if r.FileBytes != nil {
		return desc.Place{File: string(r.FileBytes), Offset: r.Offset}
	}
	return desc.Place{File: r.File, Offset: r.Offset}
}

// SetLine notes the record's line.
func (r *SkippedRecord) SetLine(line desc.Line) {
	if line.From == 0 {
		r.Line, r.SplitStart, r.LineInSplit = line.Number, 0, 0
	} else {
		r.Line, r.SplitStart, r.LineInSplit = 0, line.From, line.Number
	}
}

// RewriteSkipped copies a list of skipped records, and lets edit change each.
func RewriteSkipped(to io.Writer, from io.Reader, edit func(*SkippedRecord)) error {
	decoder, encoder := json.NewDecoder(bufio.NewReaderSize(from, 64<<10)), json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	for {
		var record SkippedRecord
		if err := decoder.Decode(&record); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		edit(&record)
		if err := encoder.Encode(record); err != nil {
			return err
		}
	}
}
