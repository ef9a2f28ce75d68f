package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, []byte(content), 0o666))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func newStore(t *testing.T) WorkDir { return WorkDir{Dir: t.TempDir()} }

func runningJob(t *testing.T, s WorkDir) *Job {
	j, err := s.Create(t.Context(), JobRecord{Spec: "job.toml"})
	must(t, err)
	t.Cleanup(j.Discard)
	return j
}

func stoppedJob(t *testing.T, s WorkDir) *Job {
	j := runningJob(t, s)
	j.Release()
	must(t, j.RemoveTemporaryFiles())
	return j
}

func jobsOf(t *testing.T, s WorkDir) []*Job {
	jobs, err := s.Jobs()
	must(t, err)
	return jobs
}

func stoppedIDs(t *testing.T, s WorkDir) (ids []string) {
	must(t, s.WithStopped(t.Context(), func(stopped []*Job) error {
		ids = convertAll(stopped, func(j *Job) string { return j.ID })
		return nil
	}))
	return ids
}

func TestAJobRunsUntilItIsReleased(t *testing.T) {
	s := newStore(t)
	first, second := stoppedJob(t, s), runningJob(t, s)
	checkEqual(t, convertAll(jobsOf(t, s), (*Job).Running), []bool{true, false})
	checkEqual(t, stoppedIDs(t, s), []string{first.ID})
	second.Release()
	checkEqual(t, stoppedIDs(t, s), []string{second.ID, first.ID})
}

func TestAJobThatCannotBeReadIsSpared(t *testing.T) {
	s := newStore(t)
	stoppedJob(t, s)
	s.FS.Fault = func(op, _ string) error {
		if op == "list" {
			return nil
		}
		return syscall.EIO
	}
	if j := jobsOf(t, s)[0]; !j.Running() || j.Ownerless() {
		t.Errorf("running: %v; ownerless: %v", j.Running(), j.Ownerless())
	}
}

func TestLocksExclude(t *testing.T) {
	s := newStore(t)
	// With this context, a lock is tried once.
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, s.WithStopped(cancelled, func([]*Job) error {
		if _, err := s.Create(cancelled, JobRecord{}); !errors.Is(err, context.Canceled) {
			t.Errorf("making a job during a sweep: %v", err)
		}
		return nil
	}))
	_, release, err := s.LockBuild(cancelled, "a")
	must(t, err)
	if _, _, err := s.LockBuild(cancelled, "a"); !errors.Is(err, context.Canceled) {
		t.Errorf("building one package twice at once: %v", err)
	}
	_, releaseOther, err := s.LockBuild(cancelled, "b")
	must(t, err)
	releaseOther()
	release()
	_, release, err = s.LockBuild(cancelled, "a")
	must(t, err)
	release()
}

func TestOnlyMrtsFoldersAreJobs(t *testing.T) {
	s := newStore(t)
	damaged := stoppedJob(t, s)
	write(t, damaged.Path("job"), "damaged")
	for _, path := range []string{"notes/lock", "20200101-000000-backup/thesis", "20200101-000000-locked/lock", "20200101-000000-locked/thesis"} {
		write(t, s.path("jobs", path), "the user's")
	}
	checkEqual(t, stoppedIDs(t, s), []string{damaged.ID})
	checkEqual(t, jobsOf(t, s)[0].Ownerless(), true)
}

func TestRemoveScratchDistrustsTheRecord(t *testing.T) {
	j := stoppedJob(t, newStore(t))
	j.TempDir = t.TempDir()
	must(t, j.RemoveTemporaryFiles())
	checkEqual(t, exists(j.TempDir), true)
}

func TestAJobIsKeptUntilItsTemporaryDirectoryIsGone(t *testing.T) {
	s := newStore(t)
	dead := runningJob(t, s)
	dead.Release()
	j := jobsOf(t, s)[0]
	j.FS.Fault = func(_, path string) error {
		if path == dead.TempDir {
			return syscall.ENOTEMPTY
		}
		return nil
	}
	checkEqual(t, errors.Is(j.Remove(), syscall.ENOTEMPTY), true)
	for _, j := range jobsOf(t, s) {
		must(t, j.Remove())
	}
	checkEqual(t, convertAll([]string{dead.Dir, dead.TempDir}, exists), []bool{false, false})
}

func TestRemoveBuildsLeavesTheUsersFiles(t *testing.T) {
	s := newStore(t)
	built, release, err := s.LockBuild(t.Context(), "a")
	must(t, err)
	release()
	write(t, filepath.Join(built, "plugin"), "12345")
	users := []string{s.path("build", "app", "plugin"), s.path("build", "0123456789abcdef0123456789abcdef", "thesis")}
	for _, path := range users {
		write(t, path, "the user's")
	}
	j := stoppedJob(t, s)
	for _, want := range []int64{0, 7} { // builds stay while any job does; two bytes hide one from git
		size, err := s.RemoveBuilds()
		must(t, errors.Join(err, j.Remove()))
		checkEqual(t, size, want)
		checkEqual(t, exists(built), want == 0)
	}
	checkEqual(t, convertAll(users, exists), []bool{true, true})
}

func TestNewNodeDirSweepsOnlyDeadWorkers(t *testing.T) {
	parent := t.TempDir()
	create := func() *NodeDir {
		p, err := NewNodeDir(parent)
		must(t, err)
		t.Cleanup(p.Remove)
		return p
	}
	live, dead, users := create(), create(), filepath.Join(parent, nodeDirPrefix+"notes", "thesis")
	write(t, users, "the user's")
	dead.lock.Release()
	create()
	checkEqual(t, convertAll([]string{live.Path, dead.Path, users}, exists), []bool{true, false, true})
}
