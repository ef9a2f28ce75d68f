package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/peertest"
)

// Each task writes several pieces, so a part has both whole pieces and slices.
func TestOtherProgramsCountTheRowsOfEachShard(t *testing.T) {
	t.Parallel()
	var rows strings.Builder
	for n := range 9000 {
		fmt.Fprintf(&rows, `{"label": "%d \"a\",\n%s", "note": %s, "n": %d}`+"\n", n, strings.Repeat("word ", n%300), []string{"null", `"x"`}[n%2], n)
	}
	dir := t.TempDir()
	spec := fmt.Sprintf("input = {paths = ['in'], format = 'jsonl'}\npipeline.plugin = '%s'\nparams.job = 'mixed'\nreduce.tasks = 2\n", buildProgram(t, "./testdata/typed", "typed"))
	for name, text := range map[string]string{"in": rows.String(), "job.toml": spec} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for _, output := range []string{
		"path='whole.parquet', single_file=true", "path='parquet', format='parquet', part_rows=2500",
		"path='csv', format='csv', compression='gzip', part_rows=2500", "path='jsonl', format='jsonl', compression='zstd', part_rows=2500",
	} {
		cmd := exec.CommandContext(t.Context(), "mrt", "submit", "--set", "output={"+output+"}")
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "MRT_CONFIG="+os.DevNull)
		if printed, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("with %s: %v\n%s", output, err, printed)
		}
	}
	for _, format := range []string{"parquet", "csv", "jsonl"} {
		reader := fmt.Sprintf("read_%s('%s/part-*', filename = true)", strings.TrimSuffix(format, "l"), format)
		if got := peertest.DuckDB(t, dir, "select count(*) from "+reader+" group by filename order by filename"); got != "2500\n2500\n2500\n1500\n" {
			t.Errorf("DuckDB counts these rows in the parts of %s:\n%s", format, got)
		}
	}
	peertest.Python(t, dir, `import glob, pyarrow.csv as csv, pyarrow.json as json, pyarrow.parquet as pq
whole = pq.read_table("whole.parquet").to_pylist()
assert sorted(r["n"] for r in whole) == list(range(9000))
read_csv = lambda path: csv.read_csv(path, parse_options=csv.ParseOptions(newlines_in_values=True), convert_options=csv.ConvertOptions(strings_can_be_null=True))
for folder, read in {"parquet": pq.read_table, "csv": read_csv, "jsonl": json.read_json}.items():
    parts = [read(path).to_pylist() for path in sorted(glob.glob(folder + "/part-*"))]
    assert parts == [whole[i:i + 2500] for i in range(0, 9000, 2500)], folder`)
}
