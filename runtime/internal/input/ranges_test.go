package input

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mrt/mrt/runtime/spec"
)

var march = spec.Range{Name: "dt", First: "2026-03-01", Last: "2026-03-04"}

// plantEvents makes folders by region, day and hour. A walk that enters one outside March fails on its pipe.
func plantEvents(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "dt=1999-01-01") // the spec's own folder does not count
	for _, name := range []string{"eu/dt=2026-03-01/hour=2/a", "eu/dt=2026-03-01/hour=10/b", "eu/dt=2026-03-04/hour=9/c", "us/dt=2026%2D03%2D01/hour=11/d"} {
		write(t, filepath.Join(dir, "events/region="+name), "x")
	}
	for _, value := range []string{"2026-02-28", "2026-03-05", "__HIVE_DEFAULT_PARTITION__", ""} {
		folder := filepath.Join(dir, "events/region=eu/dt="+value, "hour=9")
		must(t, os.MkdirAll(folder, 0o755))
		must(t, syscall.Mkfifo(filepath.Join(folder, "pipe"), 0o644))
	}
	must(t, os.Symlink("nowhere", filepath.Join(dir, "events/region=eu/dt=2020-01-01")))
	return dir
}

func TestRangesChooseFolders(t *testing.T) {
	dir, hours := plantEvents(t), spec.Range{Name: "hour", First: "9", Last: "10"}
	for _, c := range []struct {
		paths string
		more  []spec.Range
		want  string
	}{
		{"events", nil, "b a c d"},
		{"events", []spec.Range{hours}, "b c"},
		{"events", []spec.Range{hours, {Name: "region", First: "a", Last: "f"}}, "b c"},
		{"events/**", nil, "b a c d"},
		{"**/hour=9/*", nil, "c"},
		{"events/*/dt=*", []spec.Range{hours}, "b c"},
		{"events/*/dt=2026-03-{01..31}/*/?", nil, "b a c"},
		{"events/region=eu/dt=2026-03-05 events/region=eu/dt=2026-03-05/hour=9/pipe events/region=eu/dt=2026-02-*/*/* events/region=us", nil, "d"},
	} {
		got, err := listNames(t, spec.Input{Dir: dir, Paths: strings.Fields(c.paths), Ranges: append(c.more, march)})
		for i := range got {
			got[i] = filepath.Base(got[i])
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestRangesRefuse(t *testing.T) {
	for _, c := range []struct{ extra, path, phrase string }{
		{"events/region=eu/stray", "events", "lies in no folder dt=…"},
		{"events/region=eu/dt=2020.csv", "events/*/*", "lies in no folder dt=…"},
		{"events/region=eu/DT=2026-03-01/a", "events/**", "lies in no folder dt=…"},
		{"events/old/dt=2026-03-01/a", "events", "is a subdirectory"},
		{"", "-", "lies in no folder dt=…"},
		{"", "events/*/dt=2026-02-*", "has no folder in input.range.dt"},
		{"", "events/region=eu/dt=2026-03-05", "has no folder in input.range.dt"},
		{"", "events/*/*/*/*.cvs", "matches no files"},
	} {
		dir := plantEvents(t)
		if c.extra != "" {
			write(t, filepath.Join(dir, c.extra), "x")
		}
		_, err := listNames(t, spec.Input{Dir: dir, Paths: []string{c.path}, Ranges: []spec.Range{march}})
		_ = wantFault(t, err, c.phrase)
	}
}

func TestRangesLeaveNamedOutputsAsTheyAre(t *testing.T) {
	in := spec.Input{Dir: t.TempDir(), Paths: []string{"out"}, Ranges: []spec.Range{march}}
	for _, name := range []string{"_SUCCESS", "dt=2026-03-01/part-0", "rejects/dt=2026-03-01/part-0"} {
		write(t, filepath.Join(in.Dir, "out", name), "x")
	}
	for _, in.Recursive = range []bool{false, true} {
		_, err := listNames(t, in)
		_ = wantFault(t, err, "named output")
	}
	in.Exclude = []string{"rejects"}
	if got, err := listNames(t, in); err != nil || !slices.Equal(got, []string{"out/dt=2026-03-01/part-0"}) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestMissingDays(t *testing.T) {
	dir := plantEvents(t)
	for last, want := range map[string][]string{
		"2026-03-01":  nil,
		"2026-03-04":  {`input.range.dt: input.paths ["events"] has no files for 2 of the 4 days: 2026-03-02 to 2026-03-03`},
		"2026-03-04~": nil,
	} {
		listing, err := List(t.Context(), spec.Input{Dir: dir, Paths: []string{"events"}, Ranges: []spec.Range{{Name: "dt", First: "2026-03-01", Last: last}}}, nil)
		if err != nil || !slices.Equal(listing.Warnings, want) {
			t.Errorf("up to %s: got %q, %v", last, listing.Warnings, err)
		}
	}
}

func TestARangeForAllInputsSuggestsATag(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "deploys.csv"), "x")
	_, err := listNames(t, spec.Input{Dir: dir, Tag: "deploys", Paths: []string{"deploys.csv"}, Ranges: []spec.Range{march}})
	_ = wantFault(t, err, `not meant for the input "deploys", set input.TAG.range.dt`)
}
