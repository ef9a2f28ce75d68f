package job_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrt/mrt/internal/peertest"
	"github.com/mrt/mrt/plugin-sdk/flow"
	"github.com/mrt/mrt/runtime/job"
)

const maskVariable = "MRT_TEST_MASK"

func maskEmails(p *flow.Pipeline) {
	type customer struct {
		ID    int
		Email *string
		Seen  *time.Time
		Rest  flow.Rest
	}
	flow.Write(flow.Map(flow.Read[customer](p), func(c *customer) (customer, error) {
		c.Email = nil
		return *c, nil
	}))
}

// mask runs maskEmails on a path in dir, and writes "out.parquet" there.
func mask(t *testing.T, dir, in, format string) *job.Manifest {
	t.Helper()
	return submit(t, writeSpec(t, dir, tables{
		"pipeline": {"plugin": testPlugin()}, "env": {maskVariable: "1"}, "runtime": newSpec()["runtime"],
		"input": {"paths": []string{in}, "format": format}, "output": {"path": "out.parquet", "single_file": true},
	}), job.Options{Overwrite: true}).Wait()
}

func wantFailure(t *testing.T, m *job.Manifest, words string) {
	t.Helper()
	if m.State != job.Failed || !strings.Contains(m.Error, words) {
		t.Errorf("the job is %s, with the error %q; want one that says %q", m.State, m.Error, words)
	}
}

func TestAMisspeltFieldNeverLetsItsColumnThroughARest(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for format, content := range map[string]string{"csv": "id,emial\n1,ann@example.com\n", "jsonl": `{"id":1,"emial":"ann@example.com"}`} {
		writeFile(t, filepath.Join(dir, format), content)
		wantFailure(t, mask(t, dir, format, format), `Email ("email"); the nearest name in the data is "emial", which flow.Rest would pass on`)
	}

	writeFile(t, filepath.Join(dir, "other"), "id,city\n1,Oslo\n")
	m := mask(t, dir, "other", "csv")
	if m.State != job.Succeeded || !slices.ContainsFunc(m.Warnings, func(w string) bool { return strings.Contains(w, "no record had the field Email") }) {
		t.Errorf("without any such column, the job is %s: %s; warnings: %q", m.State, m.Error, m.Warnings)
	}
}

func TestParquetNeverDropsATimesDigits(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "nanos"), "id,seen\n1,2026-03-01T09:30:00.000000001Z\n")
	wantFailure(t, mask(t, dir, "nanos", "csv"), "layout=unixnano, or Truncate it")

	peertest.Python(t, dir, `
import os, pyarrow as pa, pyarrow.parquet as pq
def write(path, at, int96=True): pq.write_table(pa.table({"id": [1], "at": at}), path, use_deprecated_int96_timestamps=int96)
ns = pa.timestamp("ns")
write("whole", pa.array([7000], ns))
write("fine", pa.array([7001], ns))
write("nested", pa.array([[None, 7000, 7001]], pa.list_(ns)))
os.mkdir("mixed")
write("mixed/a", pa.array([7001], ns))
write("mixed/b", pa.array([7], pa.timestamp("us")), False)`)
	for _, in := range []string{"fine", "nested", "mixed"} {
		wantFailure(t, mask(t, dir, in, "parquet"), "a time in the rest of the row has nanoseconds")
	}
	m := mask(t, dir, "whole", "parquet")
	if m.State != job.Succeeded {
		t.Fatal(m.Error)
	}
	if got := peertest.DuckDB(t, dir, `select epoch_ns("at") from 'out.parquet'`); strings.TrimSpace(got) != "7000" {
		t.Errorf("the time is %s ns, want 7000", got)
	}
}
