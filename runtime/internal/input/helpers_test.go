package input

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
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
	files, err := List(t.Context(), spec.Input{Dir: dir, Paths: []string{name}})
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
	for _, s := range Splits(files, splitSize) {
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
