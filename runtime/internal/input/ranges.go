package input

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/escape"
	"github.com/mrt/mrt/runtime/spec"
)

// folderRanges applies input.range to folders such as dt=2026-03-01.
type folderRanges struct {
	all  []spec.Range
	home string // the spec's folder
	tag  string // the input's tag, which each of several inputs has
	// These count the folders that the listing has entered inside the ranges, and has skipped outside them.
	entered, skipped int
}

// A rangePosition says where a folder lies relative to the ranges.
type rangePosition int

const (
	inside  rangePosition = iota // inside every range, as is any folder if there are no ranges
	above                        // outside no range, but the path has no folder yet for at least one
	outside                      // outside at least one range
)

// valuesOf returns the values of the folders on a path that have the range's name, and whether the range holds them all. The
// folders that the spec itself lies in do not count, just as they fill no field. No range holds a null.
func (f *folderRanges) valuesOf(dir string, r spec.Range) (values []string, held bool) {
	held = true
	for folder := range strings.SplitSeq(dir[sharedFolders(dir+"/", f.home):], "/") {
		spelt, text, isNamed := strings.Cut(folder, "=")
		if name, _ := names.FolderValue(spelt); isNamed && name == r.Name {
			value, isNull := names.FolderValue(text)
			values, held = append(values, value), held && !isNull && r.Holds(value)
		}
	}
	return values, held
}

// sharedFolders returns the length of the leading folders that a path shares with home.
func sharedFolders(path, home string) (end int) {
	home += "/"
	for i := 0; i < min(len(path), len(home)) && path[i] == home[i]; i++ {
		if path[i] == '/' {
			end = i
		}
	}
	return end
}

func (f *folderRanges) positionOf(dir string) rangePosition {
	at := inside
	for _, r := range f.all {
		if values, held := f.valuesOf(dir, r); !held {
			return outside
		} else if values == nil {
			at = above
		}
	}
	return at
}

// skips reports whether a folder is outside the ranges, and counts it if so.
func (f *folderRanges) skips(dir string) bool {
	isOutside := f.positionOf(dir) == outside
	if isOutside {
		f.skipped++
	}
	return isOutside
}

// countEntered counts a folder that was found to exist, if it is inside the ranges.
func (f *folderRanges) countEntered(dir string) {
	if f.positionOf(dir) == inside {
		f.entered++
	}
}

// descendsInto reports whether a subfolder is read even without input.recursive.
func (f *folderRanges) descendsInto(name string) bool {
	return len(f.all) > 0 && strings.Index(name, "=") > 0
}

// refuseUnpartitioned fails for a file that lies in no folder of a range's name, since the range cannot say whether it is wanted.
func (f *folderRanges) refuseUnpartitioned(path string) error {
	for _, r := range f.all {
		if values, _ := f.valuesOf(blob.Dir(blob.WithoutQuery(path)), r); values == nil {
			name := escape.Name(r.Name)
			advice := "spell that name as the folders do, or leave the file out with input.exclude"
			if f.tag != "" {
				advice = fmt.Sprintf("if the range is not meant for the input %q, set input.TAG.range.%s with the tag of each input that it is for; otherwise %s", f.tag, name, advice)
			}
			return fault(path, fmt.Sprintf("lies in no folder %s=…, so input.range.%[1]s cannot tell whether to read it; %s", name, advice))
		}
	}
	return nil
}

func (f *folderRanges) String() string {
	var texts []string
	for _, r := range f.all {
		texts = append(texts, fmt.Sprintf("input.range.%s = [%q, %q]", escape.Name(r.Name), r.First, r.Last))
	}
	return strings.Join(texts, " and ")
}

// missingDays warns, once for each range of dates, of the days that have none of the files.
func (f *folderRanges) missingDays(paths []string, files []desc.InputFile) (warnings []string) {
	for _, r := range f.all {
		found := map[string]bool{}
		for i := range files {
			values, _ := f.valuesOf(blob.Dir(blob.WithoutQuery(files[i].Path)), r)
			for _, value := range values {
				found[value[:min(len(value), len("2026-03-01"))]] = true // a time may follow the day
			}
		}
		var spans []string
		var first string // the first day of the current span of missing days
		days, missing := 0, 0
		for day := range r.Days() {
			days++
			switch {
			case found[day]:
				first = ""
				continue
			case first == "":
				first, spans = day, append(spans, day)
			default:
				spans[len(spans)-1] = first + " to " + day
			}
			missing++
		}
		if missing > 0 {
			warnings = append(warnings, fmt.Sprintf("input.range.%s: input.paths %.200q has no files for %d of the %d days: %s", escape.Name(r.Name), paths, missing, days, firstOf(spans, 30)))
		}
	}
	return warnings
}

// firstOf joins the first texts, up to the given number, and says how many more there are.
func firstOf(texts []string, most int) string {
	if len(texts) > most {
		texts = append(slices.Clone(texts[:most]), fmt.Sprintf("and %d more", len(texts)-most))
	}
	return strings.Join(texts, ", ")
}
