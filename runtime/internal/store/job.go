package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/spec"
)

// A JobRecord says which spec a job's directory belongs to, and what later jobs need to know in order to reuse or
// delete its results.
type JobRecord struct {
	Spec, Output string
	Created      time.Time
	Host         string
	TempDir      string // holds the job's sockets, on the driver's own machine
	Cache        bool   // the job's results outlive its success
	Succeeded    bool
	// Paths is a hash of the job's inputs as the spec names them, and Listing of their files as they were listed. Both
	// are zero until the job has succeeded.
	Paths, Listing [16]byte
	// Code is a hash of all the job's code and params. It is zero after a swap.
	Code         [16]byte
	KeptFinished bool   // it was submitted with --keep-finished
	Until        string // the step or stage that it stops at, if any
}

// RecordOf returns the record of a spec's jobs.
func RecordOf(s *spec.Spec) JobRecord {
	return JobRecord{Spec: ResolveLinks(s.Path), Output: s.Output.Path, Cache: s.Runtime.Cache, Until: s.StopsAt()}
}

// ResolveLinks follows a path's links, if it exists.
func ResolveLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// SameJob reports whether two submissions are of the same job. A spec that serves several jobs through --set gives each
// its own output. A submission with --until counts as another job, so that its success does not delete a failed job's
// work.
func (r JobRecord) SameJob(other JobRecord) bool {
	return r.Spec == other.Spec && r.Output == other.Output && r.Until == other.Until
}

// A Job is one submission's directory.
type Job struct {
	JobRecord
	ID         string
	Dir        string
	FS         disk.FS
	unreadable bool // reading its record failed, though the record may be sound
	lock       *disk.File
	leave      func()
}

var jobID = regexp.MustCompile(`^\d{8}-\d{6}-[a-z2-7]{6}$`)

// Path returns a path in the job's directory.
func (j *Job) Path(parts ...string) string { return WorkDir{Dir: j.Dir}.path(parts...) }

// Create makes a job's directory and its private temporary one, and marks the job as running until Release.
func (w WorkDir) Create(ctx context.Context, record JobRecord) (*Job, error) {
	// The lock keeps a sweep from mistaking a job that is still being created for a dead one.
	all, err := w.lock(ctx, w.path("jobs"), w.FS.MkdirAll)
	if err != nil {
		return nil, err
	}
	defer all.Release()
	w.hideFromGit(w.path("jobs"), jobsPatterns)
	record.Created = time.Now()
	record.Host, _ = os.Hostname() // only for messages
	j := &Job{JobRecord: record, FS: w.FS, ID: record.Created.UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:6])}
	j.Dir, j.TempDir = w.path("jobs", j.ID), filepath.Join(ShortTemp(), "mrt-"+j.ID)
	j.lock, err = w.lock(ctx, j.Dir, w.FS.MkdirPrivate)
	if err == nil {
		j.leave = j.lock.ShowPresence()
		err = j.initialize()
	}
	if err != nil {
		j.Discard()
		return nil, err
	}
	return j, nil
}

func (j *Job) initialize() error {
	if err := errors.Join(j.Save(), j.FS.MkdirAll(j.Path("logs"))); err != nil {
		return err
	}
	// The temporary directory lies outside the work directory, and must not exist yet, since another user could have
	// made it.
	if err := os.Mkdir(j.TempDir, 0o700); err != nil {
		return fmt.Errorf("%w; set TMPDIR to a directory that you can write to", err)
	}
	return nil
}

// ShortTemp returns a directory for temporary files whose path leaves room for a socket's: the
// limit is 103 bytes on macOS, and go-plugin and the job's id take 65.
func ShortTemp() string {
	if dir := os.TempDir(); len(dir) <= 36 && filepath.IsAbs(dir) && !strings.ContainsAny(dir, "|\n") {
		return dir
	}
	return "/tmp"
}

// Ownerless reports whether the job belongs to no spec: its record is damaged, or it only held code for a replay or a plan.
func (j *Job) Ownerless() bool { return j.Spec == "" && !j.unreadable }

// Own gives an ownerless job to the spec of a record.
func (j *Job) Own(record JobRecord) error {
	j.Spec, j.Output, j.Cache, j.Until = record.Spec, record.Output, record.Cache, record.Until
	return j.Save()
}

// Save stores the job's record.
func (j *Job) Save() error { return writeRecord(j.FS, j.Path("job"), new(jobV1(j.JobRecord))) }

// SaveManifest stores the job's status, as JSON.
func (j *Job) SaveManifest(text []byte) error { return replace(j.FS, j.Path("manifest.json"), text) }

// Manifest returns what SaveManifest stored.
func (j *Job) Manifest() ([]byte, error) { return j.FS.ReadFile(j.Path("manifest.json")) }

// Socket returns the path at which the job's driver listens.
func (j *Job) Socket() string { return filepath.Join(j.TempDir, "control") }

// Release marks the job as no longer running.
func (j *Job) Release() {
	if j.lock != nil {
		j.leave()
		j.lock.Release()
	}
}

// Discard removes all trace of a job that never started.
func (j *Job) Discard() {
	_ = j.Remove() // the next sweep tries again
	j.Release()
}

// Size returns the bytes of the job's files.
func (j *Job) Size() int64 { return treeSize(j.FS, j.Dir) }

// Remove deletes the job's directories. If the temporary directory cannot be deleted, the job's own directory stays,
// since a later sweep needs its record to find the temporary one.
func (j *Job) Remove() error {
	err := j.RemoveTemporaryFiles()
	if _, statErr := os.Lstat(j.trustedTempDir()); err != nil && statErr == nil {
		return err
	}
	return errors.Join(err, j.FS.RemoveAll(j.Dir))
}

// RemoveTemporaryFiles deletes what only a running job needs: its spills, its snapshots and its sockets.
func (j *Job) RemoveTemporaryFiles() error {
	return errors.Join(j.FS.RemoveAll(j.Path("scratch")), j.FS.RemoveAll(j.Path("bin")), j.FS.RemoveAll(j.trustedTempDir()))
}

// trustedTempDir returns TempDir, or the usual path of that if the record is damaged.
func (j *Job) trustedTempDir() string {
	if filepath.Base(j.TempDir) != "mrt-"+j.ID {
		return filepath.Join(ShortTemp(), "mrt-"+j.ID)
	}
	return j.TempDir
}

// Running reports whether the job's driver is alive. In doubt it reports true, so that the job's files are not deleted.
func (j *Job) Running() bool {
	f, err := j.FS.Open(j.Path("lock"))
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer f.Release()
	locked, _ := f.Locked()
	return locked || f.HeldElsewhere()
}

// Jobs returns all jobs, the newest first.
func (w WorkDir) Jobs() ([]*Job, error) {
	entries, err := w.FS.ReadDir(w.path("jobs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the work directory: %w", err)
	}
	var jobs []*Job
	for _, entry := range entries {
		if !entry.IsDir() || !jobID.MatchString(entry.Name()) {
			continue
		}
		j := &Job{FS: w.FS, ID: entry.Name(), Dir: w.path("jobs", entry.Name())}
		record, err := readRecord[jobV1](w.FS, j.Path("job"))
		if err == nil {
			j.JobRecord = JobRecord(*record)
		} else if !errors.Is(err, errDamaged) && !errors.Is(err, fs.ErrNotExist) {
			j.unreadable = true
		} else if !j.madeByMrt() {
			continue
		}
		jobs = append(jobs, j)
	}
	slices.SortStableFunc(jobs, func(a, b *Job) int { return b.Created.Compare(a.Created) })
	return jobs, nil
}

// madeByMrt distinguishes a job that has lost its record from a user's folder whose name looks like a job's id.
func (j *Job) madeByMrt() bool {
	for _, mark := range []string{j.Path("splits.jsonl"), j.Path("logs", "driver.log"), filepath.Join(ShortTemp(), "mrt-"+j.ID)} {
		if _, err := os.Lstat(mark); err == nil {
			return true
		}
	}
	// A job without those files died as it started, or only held code for a plan or a replay.
	_, err := os.Lstat(j.Path("lock"))
	return err == nil && holdsOnly(j.FS, j.Dir, "lock", "job", "job.new", "logs", "bin", "scratch")
}

func holdsOnly(fsys disk.FS, dir string, names ...string) bool {
	entries, err := fsys.ReadDir(dir)
	return err == nil && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !slices.Contains(names, e.Name()) })
}

// WithStopped calls visit with the jobs that are not running, the newest first, under the lock of the jobs directory.
func (w WorkDir) WithStopped(ctx context.Context, visit func(stopped []*Job) error) error {
	all, err := w.lock(ctx, w.path("jobs"), w.FS.MkdirAll)
	if err != nil {
		return err
	}
	defer all.Release()
	jobs, err := w.Jobs()
	if err != nil {
		return err
	}
	return visit(slices.DeleteFunc(jobs, (*Job).Running))
}
