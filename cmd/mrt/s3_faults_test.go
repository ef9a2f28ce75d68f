package main

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mrt/mrt/internal/s3test"
)

// A countingJob counts the lines of two objects and replaces an output, so it makes every kind of request.
type countingJob struct {
	*bucket
	t   *testing.T
	dir string
	old map[string]string // the output before each try
}

var (
	oldCounts = map[string]string{"_SUCCESS": "", "part-r-00000": "old\t1\n", "part-r-00001": "old\t2\n", "part-r-00002": "old\t3\n"}
	newCounts = map[string]string{"_SUCCESS": "", "part-r-00000": "a\t\na\t\nc\t\n", "part-r-00001": "b\t\n"}
)

func newCountingJob(t *testing.T) *countingJob {
	b, err := newBucket(s3test.Need(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.proxy.Close)
	j := &countingJob{b, t, t.TempDir(), oldCounts}
	j.put(map[string]string{"1": "a\nb\n", "2": "c\na\n"}, "in/")
	spec := fmt.Sprintf("input.paths = ['%s/in']\nreduce.tasks = 2\noutput = {path = '%[1]s/out', manifest = false}\nruntime.attempts = 1\n", b.url())
	j.check(os.WriteFile(filepath.Join(j.dir, "job.toml"), []byte(spec), 0o666))
	return j
}

func (j *countingJob) check(err error) {
	j.t.Helper()
	if err != nil {
		j.t.Fatal(err)
	}
}

func (j *countingJob) put(objects map[string]string, folder string) {
	for name, content := range objects {
		j.check(j.Put(j.t.Context(), s3test.Bucket, j.prefix+folder+name, strings.NewReader(content)))
	}
}

func (j *countingJob) command(args ...string) *exec.Cmd {
	cmd := exec.Command("mrt", args...)
	cmd.Dir, cmd.Env = j.dir, append(s3test.Variables(j.proxy.URL), "MRT_S3_TIMEOUT=1s", "MRT_CONFIG="+os.DevNull, "GORACE="+os.Getenv("GORACE"))
	return cmd
}

func (j *countingJob) run(args ...string) {
	if said, err := j.command(args...).CombinedOutput(); err != nil {
		j.t.Fatalf("mrt %s: %v\n%s\nafter:\n%s", args[0], err, said, strings.Join(j.proxy.Requests(), "\n"))
	}
}

// wantTidy demands one of some outputs, and no claim or upload beside it.
func (j *countingJob) wantTidy(outputs ...map[string]string) {
	j.t.Helper()
	got, err := j.contents("out/")
	j.check(err)
	uploads, err := j.Uploads(j.t.Context(), j.prefix)
	j.check(err)
	if len(uploads) > 0 || !slices.ContainsFunc(outputs, func(want map[string]string) bool { return maps.Equal(got, want) }) {
		j.t.Fatalf("the output is %q, with the uploads %q, after:\n%s", got, uploads, strings.Join(j.proxy.Requests(), "\n"))
	}
}

// atEachRequest calls try with a fault at each request in turn, until a job has no more requests.
func (j *countingJob) atEachRequest(fault s3test.Fault, try func()) {
	const leastRequests = 20
	for at := 0; ; at++ {
		var met atomic.Bool
		keys, err := j.Keys(j.t.Context(), j.prefix+"out/")
		for _, key := range keys {
			if _, stays := j.old[key]; !stays {
				err = errors.Join(err, j.Delete(j.t.Context(), j.prefix+"out/"+key))
			}
		}
		j.check(err)
		j.put(j.old, "out/")
		j.proxy.Inject(func(number int, _ string) s3test.Fault {
			if number != at {
				return nil
			}
			met.Store(true)
			return fault
		})
		try()
		if !met.Load() || at > 4*leastRequests {
			if at < leastRequests {
				j.t.Fatalf("the job made only %d requests", at)
			}
			return
		}
	}
}

func TestS3FaultAtEachRequest(t *testing.T) {
	for name, fault := range s3test.PassingFaults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newCountingJob(t)
			j.atEachRequest(fault, func() {
				j.run("submit", "--overwrite")
				j.wantTidy(newCounts)
			})
		})
	}
}

// killAtEachRequest runs mrt again and again, kills it once the store has had each request in turn, and then calls after.
func (j *countingJob) killAtEachRequest(args []string, after func()) {
	var driver atomic.Pointer[os.Process]
	kill := func(_ http.ResponseWriter, r *http.Request, store http.Handler) {
		store.ServeHTTP(httptest.NewRecorder(), r)
		if p := driver.Load(); p != nil {
			_ = p.Kill() // it may have ended
		}
		panic(http.ErrAbortHandler)
	}
	j.atEachRequest(kill, func() {
		cmd := j.command(args...)
		j.check(cmd.Start())
		driver.Store(cmd.Process)
		_ = cmd.Wait()
		driver.Store(nil)
		j.proxy.AwaitIdle()
		j.proxy.Inject(nil)
		after()
	})
}

func TestS3KillAtEachRequest(t *testing.T) {
	for _, next := range [][]string{{"submit", "--overwrite"}, {"clean"}} {
		t.Run(next[0], func(t *testing.T) {
			t.Parallel()
			j := newCountingJob(t)
			j.killAtEachRequest([]string{"submit", "--overwrite"}, func() {
				seen, err := j.contents("out/")
				j.check(err)
				// A claim that has no job's directory yet is left to the next job.
				if claim := seen["_mrt_claim"]; claim != "" && !strings.Contains(claim, "Staging") && next[0] == "clean" {
					j.check(j.Delete(t.Context(), j.prefix+"out/_mrt_claim"))
				}
				delete(seen, "_mrt_claim")
				if _, complete := seen["_SUCCESS"]; complete && !maps.Equal(seen, oldCounts) && !maps.Equal(seen, newCounts) {
					t.Fatalf("_SUCCESS stands beside %q", seen)
				}
				j.run(next...)
				if next[0] == "submit" {
					j.wantTidy(newCounts)
					return
				}
				j.wantTidy(oldCounts, newCounts)
			})
		})
	}
}

// The job that comes next owns another range, so only the journal can finish the commit.
func TestS3KillAtEachRequestOfAPipelineThatOwnsARange(t *testing.T) {
	t.Parallel()
	j := newCountingJob(t)
	j.put(map[string]string{"dt=1/a": `{"day": "1", "user": "new", "page": "p"}`, "dt=2/a": `{"day": "2", "user": "new", "page": "p"}`}, "events/")
	spec := fmt.Sprintf(`input = {paths = ['%s/events'], format = "jsonl", range.dt = [1, 2]}
		pipeline.plugin = '%s'
		params.job = "tables"
		reduce.tasks = 1
		output = {path = '%[1]s/out', folder = "day={day}", folders.funnel = "day={day}", range.day = [2, 3]}
		`, j.url(), buildProgram(t, "./testdata/typed", "typed"))
	j.check(os.WriteFile(filepath.Join(j.dir, "job.toml"), []byte(spec), 0o666))
	j.old = map[string]string{"_SUCCESS": ""}
	for _, folder := range []string{"day=1", "day=2", "day=3", "funnel/day=1", "funnel/day=2"} {
		j.old[folder+"/part-r-00007"] = "old\n"
	}
	replaced := map[string]string{
		"_SUCCESS": "", "day=1/part-r-00007": "old\n", "funnel/day=1/part-r-00007": "old\n",
		"day=2/part-r-00000": "2\tnew\t1\n", "funnel/day=2/part-r-00000": "2\tp\t1\n",
	}
	j.killAtEachRequest([]string{"submit"}, func() {
		j.run("submit", "--set", "output.range.day=[8, 9]")
		j.wantTidy(j.old, replaced)
	})
	j.wantTidy(replaced)
}
