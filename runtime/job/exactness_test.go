package job_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// The record says what this mapper does.
var obedient = serve(sdk.Job{Name: "obedient", Mapper: sdk.MapFunc(func(t *sdk.Task, r *sdk.Record) error {
	switch string(r.Value) {
	case "die":
		os.Exit(3)
	case "huge":
		t.Emit(nil, make([]byte, 5000))
	case "column":
		r.Field("none")
	case "break":
		t.Emit([]byte("a\nb"), nil)
	case "params":
		var params struct {
			Read int `toml:"read"`
		}
		return t.Params(&params)
	default:
		t.Emit(r.Value, bytes.Repeat(r.Value, 4))
	}
	return nil
})})

// runText runs a spec in which MAPPER stands for that mapper.
func runText(t *testing.T, dir, text string, sets ...string) *job.Manifest {
	t.Helper()
	text = strings.ReplaceAll(text, "MAPPER", fmt.Sprintf("{plugin = %q, entry = %q}", testPlugin(), obedient))
	writeFile(t, filepath.Join(dir, "job.toml"), "output.path = 'out'\nruntime.attempts = 1\n"+text)
	s, err := spec.Load(filepath.Join(dir, "job.toml"), sets...)
	if err != nil {
		t.Fatal(err)
	}
	return submit(t, s, job.Options{Overwrite: true}).Wait()
}

func TestWhatSkippingOrSplittingWouldHideFailsTheJob(t *testing.T) {
	for record, want := range map[string]string{"huge": "max_record", "column": "not a CSV row", "break": "line break"} {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "in"), "fine\n"+record+"\n")
		m := runText(t, dir, "input.paths = ['in']\nmap = MAPPER\nreduce.command = ['cat']", "runtime.skip_records=9", "runtime.max_record=1000")
		if m.State != job.Failed || !strings.Contains(m.Error, want) || strings.Contains(m.Error, "skip_records") {
			t.Errorf("%s: the job %s: %s", record, m.State, m.Error)
		}
	}
}

func TestARecordReadTwiceIsSkippedTwice(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "in"), "a\ndie\nb\n")
	const selfJoin = "map = MAPPER\nreduce.tasks = 2\nshuffle.partitioner = 'range'\ninput = [{tag = 'l', paths = ['in']}, {tag = 'r', paths = ['in']}]"
	if m := runText(t, dir, selfJoin, "runtime.skip_records=1"); m.State != job.Failed {
		t.Errorf("with one to skip, the job %s", m.State)
	}
	if m := runText(t, dir, selfJoin, "runtime.skip_records=2"); m.State != job.Succeeded || m.Counters["MAP_SKIPPED_RECORDS"] != 2 {
		t.Errorf("with two to skip, the job %s, and skipped %d: %s", m.State, m.Counters["MAP_SKIPPED_RECORDS"], m.Error)
	}
}

func TestRangesOfAStageDoNotDependOnMemory(t *testing.T) {
	dir := t.TempDir()
	var lines strings.Builder
	for i := range 600_000 {
		fmt.Fprintln(&lines, i*7919%600_011)
	}
	writeFile(t, filepath.Join(dir, "in"), lines.String())
	const stages = "stage = [{name = 'a', input.paths = ['in'], map = MAPPER, reduce.tasks = 0}, {name = 'b', reduce.tasks = 2, shuffle.partitioner = 'range'}]"
	small, large := runText(t, dir, stages, "runtime.memory=128MiB"), runText(t, dir, stages, "runtime.memory=1GiB")
	if len(small.Parts) != 2 || !slices.Equal(small.Parts, large.Parts) {
		t.Errorf("got %v and %v: %s", small.Parts, large.Parts, small.Error)
	}
}

func TestWideHeadersInAPack(t *testing.T) {
	dir := t.TempDir()
	header := make([]string, 3000)
	for i := range header {
		header[i] = fmt.Sprint("column", i)
	}
	for i := range 300 {
		writeFile(t, filepath.Join(dir, "in", fmt.Sprint(i)), strings.Join(header, ",")+"\nx"+strings.Repeat(",", len(header)-1)+"\n")
	}
	if m := runText(t, dir, "input = {paths = ['in'], format = 'csv'}\nmap = MAPPER"); m.Counters["MAP_OUTPUT_RECORDS"] != 300 {
		t.Errorf("the job %s with %v: %s", m.State, m.Counters, m.Error)
	}
}

func TestACommandIsKeyedByItsProgramAndTheNumbersItReads(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "in", "a"), "a\n")
	run := func(command string) []string {
		return readParts(t, runText(t, dir, "input.paths = ['in']\nreduce.tasks = 0\nruntime.cache = true\nmap.command = "+command, "output.format=keys"))
	}
	for program, want := range map[string]string{"/bin/cat": "a\n", "/usr/bin/true": ""} {
		link := filepath.Join(dir, "mapper")
		_ = os.Remove(link)
		if err := os.Symlink(program, link); err != nil {
			t.Fatal(err)
		}
		if got := run("['./mapper']"); !slices.Equal(got, []string{want}) {
			t.Errorf("as %s it gave %q", program, got)
		}
	}
	const numbering = `['awk', '{print ENVIRON["mapreduce_task_partition"] $0}']`
	run(numbering)
	writeFile(t, filepath.Join(dir, "in", "b"), "longer\n")
	if got, want := run(numbering), []string{"0longer\n", "1a\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAParamThatNobodyReadsStopsTheCommit(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "in"), "params\n")
	m := runText(t, dir, "input.paths = ['in']\nmap = MAPPER\nparams = {read = 1, raed = 2}")
	if m.State != job.Failed || m.Code != manifest.BadSpec || !strings.Contains(m.Error, "params.raed") {
		t.Errorf("the job %s with the error %q", m.State, m.Error)
	}
}
