package input

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

type record struct {
	Offset int64
	Line   string
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func loadVectors[T any](t *testing.T, name string) (vectors T) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../../testdata/hadoop", name))
	must(t, err)
	must(t, json.Unmarshal(data, &vectors))
	return vectors
}

func write(t testing.TB, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

func appendTo(t *testing.T, path, content string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	_, err = file.WriteString(content)
	must(t, errors.Join(err, file.Close()))
}

// listed writes one file and lists it.
func listed(t testing.TB, name, content string) []desc.InputFile {
	t.Helper()
	dir := t.TempDir()
	write(t, filepath.Join(dir, name), content)
	files, err := listFiles(t.Context(), spec.Input{Dir: dir, Paths: []string{name}})
	must(t, err)
	return files
}

func readSplit(r *Reader, s desc.Split) (records []record, err error) {
	if err := r.Open(s); err != nil {
		return nil, err
	}
	for r.Next() {
		records = append(records, record{r.Offset, string(r.Raw)})
	}
	return records, r.Err()
}

func readAll(r *Reader, files []desc.InputFile, splitSize int64) (all []record, err error) {
	for _, s := range textSplits(files, splitSize) {
		records, err := readSplit(r, s)
		all = append(all, records...)
		if err != nil {
			return all, err
		}
	}
	return all, nil
}

func wantFault(t testing.TB, err error, phrase string) *Error {
	t.Helper()
	var fault *Error
	if !errors.As(err, &fault) || !strings.Contains(fault.Problem, phrase) {
		t.Fatalf("got error %v, want an *Error that says %q", err, phrase)
	}
	return fault
}

func listFiles(ctx context.Context, in spec.Input, leaveOut ...string) ([]desc.InputFile, error) {
	listing, err := List(ctx, in, nil, leaveOut...)
	return listing.Files, err
}

// textSplits cuts files that can be split without reading them.
func textSplits(files []desc.InputFile, size int64) []desc.Split {
	splits, _ := Splits(context.Background(), files, size, desc.ReadOptions{})
	return splits
}

// readJob cuts, aligns and reads files as a job does. It gives a line for each record and each fault, and then the warnings.
func readJob(t testing.TB, files []desc.InputFile, o desc.ReadOptions, size int64) (events []string, tasks int) {
	files = slices.Clone(files)
	splits, err := Splits(t.Context(), files, size, o)
	var all []*desc.Split
	for i := range splits {
		all = append(all, &splits[i])
	}
	if err := cmp.Or(err, Align(t.Context(), all, o, 3, true)); err != nil {
		if fault, ok := errors.AsType[*Error](err); ok {
			fault.Line = 0 // in a job the task adds the line to a reader's error
		}
		return []string{err.Error()}, 0
	}
	r, dir := NewReader(t.Context(), o), filepath.Dir(files[0].Path)+"/"
	defer r.Close()
	if size < 100 {
		r.window.UsualSize = int(size)
	}
	for _, s := range splits {
		_ = r.Open(s)
		for more := true; more; more = r.NextFile() {
			for source := r.Source(); r.Next(); {
				text := r.Raw
				if source.Layout != nil {
					text = source.Layout.Text(text)
				}
				if r.Malformed != nil {
					text = []byte("bad: " + r.Malformed.Error())
				}
				events = append(events, fmt.Sprintf("%s@%d %s", strings.TrimPrefix(string(source.File), dir), r.Offset, text))
			}
			if bad, ok := BadFile(r.Err()); ok { // a job drops the records that it has read from such a file
				name := strings.TrimPrefix(bad.File, dir)
				events = slices.DeleteFunc(events, func(e string) bool {
					return strings.HasPrefix(e, name+"@") || strings.HasPrefix(e, name+"/") || strings.HasPrefix(e, name+" ")
				})
				events = append(events, name+" damaged: "+bad.Problem)
				// Damage that planning finds keeps the rows before it from being read, and so from being warned of.
				maps.DeleteFunc(r.Warnings, func(_, text string) bool { return strings.Contains(text, bad.File+",") })
			} else if r.Err() != nil {
				return []string{r.Err().Error()}, 0
			}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(r.Warnings)) {
		events = append(events, "warning: "+strings.ReplaceAll(r.Warnings[kind], dir, ""))
	}
	for _, name := range slices.Sorted(maps.Keys(r.FoundColumns)) {
		if !r.FoundColumns[name] {
			events = append(events, fmt.Sprintf("no file has %q", name))
		}
	}
	return events, len(splits)
}

// wantEvents matches what readJob gives at several split sizes against a pattern in which ... stands for any text.
func wantEvents(t *testing.T, files []desc.InputFile, o desc.ReadOptions, want ...string) {
	t.Helper()
	pattern := regexp.MustCompile(`(?s)\A` + strings.ReplaceAll(regexp.QuoteMeta(strings.Join(want, "|")), `\.\.\.`, `.*`) + `\z`)
	for _, size := range []int64{1, 2, 3, 7, 600, 1 << 30} {
		if size < files[0].Size/300 && files[0].Splittable() {
			continue
		}
		if got, _ := readJob(t, files, o, size); !pattern.MatchString(strings.Join(got, "|")) {
			t.Errorf("in splits of %d:\ngot  %.2000q\nwant %.2000q", size, got, want)
			return
		}
	}
}

// wantSameAtAnySize is the property that the fuzzers check, beside not crashing.
func wantSameAtAnySize(t *testing.T, content string, o desc.ReadOptions, size uint8) []string {
	files := listed(t, "f", content)
	want, _ := readJob(t, files, o, 1<<30)
	if got, _ := readJob(t, files, o, 1+int64(size)); !slices.Equal(got, want) {
		t.Fatalf("%q with %+v in splits of %d:\ngot  %q\nwant %q", content, o, 1+int(size), got, want)
	}
	return want
}
