package driver

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mrt/mrt/runtime/internal/output"
	"github.com/mrt/mrt/runtime/manifest"
)

// sumLeftOut sums what output.range has left out of each output.
func (l *partList) sumLeftOut() (outputs []manifest.OutOfRange) {
	for _, folder := range slices.Sorted(maps.Keys(l.leftOut)) {
		named := l.layout.OutputOf(folder)
		at := slices.IndexFunc(outputs, func(o manifest.OutOfRange) bool { return o.Named == named })
		if at < 0 {
			at, outputs = len(outputs), append(outputs, manifest.OutOfRange{Named: named, First: folder})
		}
		o := &outputs[at]
		o.Records, o.Folders, o.Last = o.Records+l.leftOut[folder], o.Folders+1, folder
	}
	return outputs
}

// whollyLeftOut returns the outputs that had rows, but none inside output.range.
func (l *partList) whollyLeftOut() []manifest.OutOfRange {
	return slices.DeleteFunc(slices.Clone(l.outOfRange), func(o manifest.OutOfRange) bool {
		return slices.ContainsFunc(l.parts, func(p manifest.Part) bool { return p.Named == o.Named && !p.Created })
	})
}

// checkRangeKinds refuses a range that cannot match any of an output's folders, such as a range of dates for folders
// like 20260301.
func (l *partList) checkRangeKinds() error {
	for _, o := range l.whollyLeftOut() {
		if err := l.layout.CheckKind(o.First); err != nil && l.layout.CheckKind(o.Last) != nil {
			return err
		}
	}
	return nil
}

// rangeWarnings reports the effects that a wrong output.range most often has. Unlike the summary, warnings are printed
// under --quiet too.
func (l *partList) rangeWarnings(s output.ReplacementPlan) (warnings []string) {
	const remedy = "if that was not meant, run the job again with all the input of its range"
	for _, o := range l.whollyLeftOut() {
		warnings = append(warnings, fmt.Sprintf("every row of an output lies outside output.range, as in %s; check the range", o.First))
	}
	if len(s.Removed) > 0 {
		warnings = append(warnings, fmt.Sprintf("output.range: removed %s, which got no rows; %s", firstOfFolders(s.Removed[0], len(s.Removed)), remedy))
	}
	if len(s.Shrunken) > 0 {
		first := s.Shrunken[0]
		folder := fmt.Sprintf("%s (from %s to %s)", first.Folder, humanize.Comma(first.Before), humanize.Comma(first.After))
		warnings = append(warnings, fmt.Sprintf("output.range: took most of the rows from %s; %s", firstOfFolders(folder, len(s.Shrunken)), remedy))
	}
	return warnings
}

func firstOfFolders(first string, count int) string {
	if count == 1 {
		return "the folder " + first
	}
	return fmt.Sprintf("the folder %s and %d more", first, count-1)
}
