package job_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/spill"
	"github.com/mrt/mrt/runtime/internal/store"
	"github.com/mrt/mrt/runtime/job"
)

// The fixture is a job whose second reduce overflows, and the manifest of its mended successor, as the first
// release stored them. It is never regenerated: a later format gets a directory of its own.
const fixture = "testdata/format1"

func TestFixtureOpensWhole(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(fixture)))
	jobs, err := store.WorkDir{Dir: filepath.Join(dir, "work")}.Jobs()
	must(t, err)
	j := jobs[0]
	got := []string{fmt.Sprintln("record", filepath.Base(j.Spec), filepath.Base(j.Output), j.Host, j.Created.IsZero(), j.Succeeded)}

	h, err := job.Open(writeSpec(t, dir, shape{}.spec("in")), j.ID)
	must(t, err)
	m, err := h.Status(t.Context())
	must(t, err)
	got = append(got, fmt.Sprintln("status", m.State, len(m.Tasks), m.Counters["MAP_SKIPPED_RECORDS"]))
	var logs strings.Builder
	must(t, h.Logs(t.Context(), &logs, job.LogOptions{}))
	if !strings.Contains(logs.String(), j.ID) {
		t.Errorf("logs: %s", &logs)
	}

	for _, stored := range j.Results() {
		r, err := stored.Load()
		must(t, err)
		must(t, stored.Adopt(t.Context(), r, t.TempDir(), ""))
		for _, f := range r.Files {
			got = append(got, describeFile(t, r.Path(f), f.Kind)...)
		}
	}

	f, err := j.Failure("r-00001")
	must(t, err)
	got = append(got, fmt.Sprintln("failure", f.Description.ID, f.Description.Kind, len(f.Description.Runs), string(f.Failure.Record.Key)))

	var output job.Manifest
	decoder := json.NewDecoder(strings.NewReader(readFile(t, filepath.Join(dir, "_manifest.json"))))
	decoder.DisallowUnknownFields()
	must(t, decoder.Decode(&output))
	got = append(got, fmt.Sprintln("output", output.State, len(output.Parts), output.Tasks[0].Reused))

	slices.Sort(got)
	if got := strings.Join(got, ""); got != fixtureHolds {
		t.Errorf("got:\n%swant:\n%s", got, fixtureHolds)
	}
}

const fixtureHolds = `failure r-00001 reduce 2 b
output succeeded 2 true
part "a\t3\n"
record job.toml out host false false
run 0 1 "\x01\x00\x01a1"
run 0 1 "\x01\x00\x01a2"
run 1 1 "\x01\x00\x01b1"
run 1 1 "\x01\x00\x13b9223372036854775807"
skipped at 26
status failed 4 1
`

func describeFile(t *testing.T, path string, kind desc.FileKind) (lines []string) {
	switch kind {
	case desc.PartFile:
		return []string{fmt.Sprintf("part %q\n", readFile(t, path))}
	case desc.SkippedFile:
		var skipped struct{ Offset int64 }
		must(t, json.Unmarshal([]byte(readFile(t, path)), &skipped))
		return []string{fmt.Sprintln("skipped at", skipped.Offset)}
	}
	run, err := spill.Open(disk.FS{}, path, make([]byte, spill.ReaderMemory))
	must(t, err)
	defer run.Close()
	for partition := range 2 {
		records, err := run.Select(partition)
		must(t, err)
		batch, err := run.Next()
		must(t, err)
		lines = append(lines, fmt.Sprintf("run %d %d %q\n", partition, records, batch))
	}
	return lines
}
