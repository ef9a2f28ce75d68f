package store

import (
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// unit is so much larger than a record that sizes can be counted in it.
const unit = 100 << 10

// addResult stores a result with one part of so many units, under a data key that starts with name.
func addResult(t *testing.T, j *Job, name byte, units int) Stored {
	content := strings.Repeat("x", units*unit)
	part := desc.ResultFile{Kind: desc.PartFile, Name: "part", Size: int64(len(content)), Sum: uint64(crc32.Checksum([]byte(content), castagnoli))}
	r := &desc.Result{Keys: desc.Keys{Data: desc.Key{name}}, Files: []desc.ResultFile{part}}
	r.Dir = j.ResultDir(r.Keys, 1)
	write(t, r.Path(part), content)
	must(t, SaveResult(j.FS, r))
	return Stored{r.Keys, r.Dir, j}
}

func resultNames(j *Job) string {
	return string(convertAll(j.Results(), func(s Stored) byte { return s.Data[0] }))
}

func TestAnAdoptedResultIsLinkedAndOutlivesItsSource(t *testing.T) {
	s := newStore(t)
	stored, taker := addResult(t, stoppedJob(t, s), 'a', 1), runningJob(t, s)
	source, err := os.Stat(filepath.Join(stored.Dir, "part"))
	must(t, err)
	r, err := stored.Load()
	must(t, err)
	must(t, stored.Adopt(t.Context(), r, taker.ResultDir(r.Keys, 1), ""))
	must(t, stored.Job.Remove())

	r, err = taker.Results()[0].Load()
	must(t, err)
	must(t, CheckResult(t.Context(), s.FS, r, true))
	adopted, err := os.Stat(r.Path(r.Files[0]))
	must(t, err)
	checkEqual(t, os.SameFile(source, adopted), true)
}

func TestADamagedResultIsNotAdopted(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"missing":   os.Remove,
		"shortened": func(path string) error { return os.Truncate(path, 1) },
		"altered":   func(path string) error { return os.WriteFile(path, make([]byte, unit), 0o666) },
	} {
		s := newStore(t)
		stored, taker := addResult(t, stoppedJob(t, s), 'a', 1), runningJob(t, s)
		must(t, damage(filepath.Join(stored.Dir, "part")))
		r, err := stored.Load()
		must(t, err)
		err = stored.Adopt(t.Context(), r, taker.ResultDir(r.Keys, 1), "")
		if err == nil || resultNames(taker) != "" {
			t.Errorf("a part that is %s: error %v, results %q", name, err, resultNames(taker))
		}
	}
}

func TestARecordUnderOtherKeysDoesNotLoad(t *testing.T) {
	j := stoppedJob(t, newStore(t))
	must(t, os.Rename(addResult(t, j, 'a', 1).Dir, j.ResultDir(desc.Keys{Data: desc.Key{'b'}}, 1)))
	if _, err := j.Results()[0].Load(); err == nil {
		t.Error("it loaded")
	}
}

func TestTrimCache(t *testing.T) {
	for _, c := range []struct {
		units, lost int
		kept        []string
	}{{4, 0, []string{"ab", "c", "d"}}, {3, 0, []string{"ab", "c", ""}}, {1, 1, []string{"a", "", ""}}} {
		s := newStore(t)
		var jobs []*Job
		for _, names := range []string{"ab", "bc", "ad"} {
			j := stoppedJob(t, s)
			for _, name := range []byte(names) {
				addResult(t, j, name, 1)
			}
			jobs = append(jobs, j)
		}
		lost, err := TrimCache(jobs, int64(c.units)*unit+unit/2)
		must(t, err)
		checkEqual(t, lost, c.lost)
		checkEqual(t, convertAll(jobs, resultNames), c.kept)
	}
}

func TestTrimUnfinishedKeepsTheNewestAndTheLargest(t *testing.T) {
	for units, kept := range map[int64][]string{0: {"a", "", "a", "", ""}, 3: {"a", "a", "a", "", "a"}, 5: {"a", "a", "a", "a", "a"}} {
		s := newStore(t)
		var jobs []*Job
		for _, size := range []int{6, 2, 4, 2, 1} {
			jobs = append(jobs, addResult(t, stoppedJob(t, s), 'a', size).Job)
		}
		must(t, TrimUnfinished(jobs, units*unit+unit/2))
		checkEqual(t, convertAll(jobs, resultNames), kept)
	}
}
