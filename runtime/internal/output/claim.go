package output

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/mrt/mrt/runtime/internal/disk"
)

const (
	// maxStem keeps a hidden name within the 255 bytes that file systems allow.
	maxStem = 200
	// lockTries bounds how often Claim may lose the lock file to a job that is just ending.
	lockTries = 100
)

// A Target is an output path reserved for one job.
type Target struct {
	files disk.FS
	path  string // as the user gave it, for messages
	dir   string // where it leads, with links resolved
	rules
	protected []string

	lock        *disk.File
	leave       func()
	madeParents []string // outermost first
}

// Claim reserves path for one job, and clears up after a job that died holding it. It fails
// if a live job holds path, or if path exists, unless the mode allows that and it is a job's output.
func Claim(files disk.FS, path string, o Options) (*Target, error) {
	t := &Target{files: files, path: path, rules: rulesOf(o)}
	if o.Protected != nil {
		t.protected = slices.Collect(o.Protected)
	}
	if err := t.claim(); err != nil {
		t.Release()
		return nil, fmt.Errorf("output %s: %w", path, err)
	}
	return t, nil
}

func (t *Target) claim() error {
	workingDir, err := os.Getwd()
	if err != nil {
		return err
	}
	named := absolute(workingDir, t.path)
	if t.dir, err = resolveLinks(named); err != nil {
		return err
	}
	if t.parent() == t.dir {
		return errors.New("it is the root directory; choose another output.path")
	}
	if err := t.checkKind(named); err != nil {
		return err
	}
	// A link may dangle only because a job died between its two renames.
	if exists(named) && !exists(t.dir) && !exists(t.retired()) {
		return errors.New("it already exists, as a link to nothing; choose another output.path, such as the directory that the link should lead to")
	}
	if err := t.takeLock(); err != nil {
		return err
	}
	t.leave = t.lock.ShowPresence()
	if err := t.recoverCommit(); err != nil {
		return err
	}
	if occupied, err := t.checkDestination(); err != nil || !occupied || t.mode != ReplaceFolders {
		return err
	}
	return t.checkLayout()
}

// Occupied implements [Destination].
func (t *Target) Occupied() bool { return exists(t.dir) && !t.isEmptyFolder(t.dir) }

// Release gives up the claim and removes all that it made but a committed output.
// What cannot be removed now is left to the next Claim. The target may be nil.
func (t *Target) Release() {
	if t == nil {
		return
	}
	if t.lock != nil {
		_ = t.recoverCommit()
		// Unlinked while still held, so that it is never another job's lock that goes.
		_ = t.files.RemoveAll(t.lock.Name())
		t.leave()
		t.lock.Release()
		t.lock = nil
	}
	for _, dir := range slices.Backward(t.madeParents) {
		_ = t.files.Do("remove", dir, func() error { return syscall.Rmdir(dir) }) // only if empty
	}
	t.madeParents = nil
}

func (t *Target) parent() string { return filepath.Dir(t.dir) }

// staging holds the new output before the commit, and the old one after an exchange.
func (t *Target) staging() string { return t.hidden("staging") }

// retired holds the old output during a commit by two renames.
func (t *Target) retired() string { return t.hidden("old") }

func (t *Target) hidden(role string) string {
	stem := filepath.Base(t.dir)
	if len(stem) > maxStem {
		stem = fmt.Sprintf("%s-%x", strings.ToValidUTF8(stem[:maxStem/2], ""), sha256.Sum256([]byte(stem)))
	}
	return filepath.Join(t.parent(), "."+stem+".mrt-"+role)
}

func (t *Target) takeLock() (err error) {
	for range lockTries {
		if err = t.makeParents(t.parent()); err == nil {
			t.lock, err = t.lockFile(t.hidden("lock"))
		}
		// A job that ends takes away its lock file, and perhaps the parents too.
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EROFS) {
		return fmt.Errorf("%w; choose an output.path in a directory that you can write to", err)
	}
	return err
}

// lockFile locks the file at path. It returns [fs.ErrNotExist] if the file was unlinked meanwhile.
func (t *Target) lockFile(path string) (*disk.File, error) {
	isNew := !exists(path)
	f, err := t.files.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o666)
	if err != nil {
		return nil, err
	}
	locked, err := f.TryLock()
	switch {
	case err != nil:
		if isNew {
			_ = t.files.RemoveAll(path) // the lock's error says more
		}
		err = fmt.Errorf("cannot lock it: %w; choose an output.path on a file system that has flock", err)
	case !locked, f.HeldElsewhere():
		err = ErrBusy
	default:
		err = checkStillLinked(f)
	}
	if err != nil {
		f.Release()
		return nil, err
	}
	return f, nil
}

func checkStillLinked(f *disk.File) error {
	opened, err := f.Stat()
	if err != nil {
		return err
	}
	named, err := os.Lstat(f.Name())
	if err == nil && !os.SameFile(opened, named) {
		return &fs.PathError{Op: "lock", Path: f.Name(), Err: fs.ErrNotExist}
	}
	return err
}

func (t *Target) makeParents(dir string) error {
	if exists(dir) {
		return nil
	}
	if err := t.makeParents(filepath.Dir(dir)); err != nil {
		return err
	}
	err := t.files.Mkdir(dir, 0o777)
	if err == nil {
		t.madeParents = append(t.madeParents, dir)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
