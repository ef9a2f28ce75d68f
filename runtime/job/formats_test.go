package job_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/wire"
	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/runtime/job"
)

var (
	notes = serve(sdk.Job{Name: "notes", Mapper: sdk.MapFunc(func(t *sdk.Task, r *sdk.Record) error {
		t.Emit(r.Field("id"), fmt.Appendf(nil, "%q", r.Field("note")))
		return nil
	})})
	wholeFiles = serve(sdk.Job{Name: "whole-files", Mapper: sdk.MapFunc(func(t *sdk.Task, r *sdk.Record) error {
		content, err := os.ReadFile(r.File())
		t.Emit([]byte(filepath.Base(r.File())), content)
		return err
	})})
)

func TestCSVAtAnySplitSize(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	rows, want := [][]string{{"Note", "id"}}, make([]string, 60)
	for _, id := range random.Perm(len(want)) {
		var note string
		for range random.IntN(8) {
			note += []string{"\n", `"`, ",", "x", "\n1,2\n"}[random.IntN(5)]
		}
		rows, want[id] = append(rows, []string{note, fmt.Sprintf("%02d", id)}), fmt.Sprintf("%02d\t%q\n", id, note)
	}
	var text strings.Builder
	if err := csv.NewWriter(&text).WriteAll(rows); err != nil {
		t.Fatal(err)
	}
	in := filepath.Join(t.TempDir(), "in.csv")
	writeFile(t, in, "\uFEFF"+text.String())
	for _, size := range []int{29, 101, 400, 1 << 20} {
		s := newSpec(in)
		s["input"]["format"], s["input"]["split_max"], s["map"] = "csv", size, plugin(notes)
		s["input"]["quoting"], s["shuffle"]["partitioner"], s["reduce"]["tasks"] = true, "range", 3
		if got, want := folderText(t, succeed(t, writeSpec(t, t.TempDir(), s)), "."), strings.Join(want, ""); got != want {
			t.Errorf("splits of %d: %s", size, difference(got, want))
		}
	}
}

func TestMalformedRecordsAreReportedOrSkipped(t *testing.T) {
	t.Parallel()
	for format, c := range map[string]struct{ before, bad, after string }{
		"csv":   {"id,note\n1,a\n", "2,b,extra\n", "3,c\n"},
		"jsonl": {"{\"a\":1}\n\n", "{oops\n", "[2]\n"},
	} {
		for name, mapper := range map[string]table{"identity": {}, "plugin": plugin(offsets), "command": {"command": []string{"cat"}}} {
			t.Run(format+"/"+name, func(t *testing.T) {
				dir, s := t.TempDir(), newSpec("in")
				writeFile(t, filepath.Join(dir, "in"), c.before+c.bad+c.after)
				s["input"]["format"], s["map"] = format, mapper
				m := submit(t, writeSpec(t, dir, s), job.Options{}).Wait()
				if m.State != job.Failed || !strings.Contains(m.Error, fmt.Sprint("offset: ", len(c.before))) || !strings.Contains(m.Error, strings.TrimSpace(c.bad)) {
					t.Errorf("the job is %s: %s", m.State, m.Error)
				}
				s["runtime"]["skip_records"] = 1
				m = succeed(t, writeSpec(t, dir, s))
				skipped := readFile(t, filepath.Join(m.Output, "_skipped.jsonl"))
				if m.Counters[wire.ReduceOutputRecords] != 2 || !strings.Contains(skipped, strings.TrimSpace(c.bad)) {
					t.Errorf("wrote %q, and skipped %s", folderText(t, m, "."), skipped)
				}
			})
		}
	}
}

func TestEachFileIsARecord(t *testing.T) {
	t.Parallel()
	dir, s := t.TempDir(), newSpec("in")
	for name, content := range map[string]string{"a": "one\ntwo", "b.gz": "no gzip", "c": ""} {
		writeFile(t, filepath.Join(dir, "in", name), content)
	}
	s["input"]["format"], s["input"]["split_max"], s["map"] = "files", 2, plugin(wholeFiles)
	s["shuffle"]["partitioner"], s["reduce"]["tasks"] = "range", 2
	if got, want := folderText(t, succeed(t, writeSpec(t, dir, s)), "."), "a\tone\ntwo\nb.gz\tno gzip\nc\t\n"; got != want {
		t.Error(difference(got, want))
	}
}

func TestSortByFields(t *testing.T) {
	t.Parallel()
	in := filepath.Join(t.TempDir(), "in")
	writeFile(t, in, "x:10 y:9 z:10\nx:10 w:-1 y:9\n")
	for name, c := range map[string]struct {
		combine, reduce table
		want            string
	}{
		"identity": {table{}, table{}, "x:10\t1\nz:10\t1\nx:10\t1\ny:9\t1\ny:9\t1\nw:-1\t1\n"},
		"builtin":  {builtin("sum"), builtin("sum"), "x:10\t3\ny:9\t2\nw:-1\t1\n"},
		"plugin":   {plugin(wordCount), plugin(wordCount), "x:10\t3\ny:9\t2\nw:-1\t1\n"},
	} {
		s := newSpec(in)
		s["input"]["split_max"], s["map"], s["combine"], s["reduce"] = 14, plugin(wordCount), c.combine, c.reduce
		s["shuffle"], s["reduce"]["tasks"] = table{"sort_by": "-k2,2nr", "field_separator": ":", "partitioner": "range"}, 3
		if got := folderText(t, succeed(t, writeSpec(t, t.TempDir(), s)), "."); got != c.want {
			t.Errorf("%s: %s", name, difference(got, c.want))
		}
	}
}
