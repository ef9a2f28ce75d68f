package blob

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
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

// A localClaim commits to a disk. It stages in a hidden directory beside the path, and holds a lock on a file there.
type localClaim struct {
	files  disk.FS
	dir    string // where the path leads, with links resolved
	single bool

	lock        *disk.File
	endPresence func()
	madeParents []string // outermost first
	linked      []move   // the moves that detach the staged files that are hard links
	isSynced    bool     // this claim's last rename of the path itself is durable
}

func (l localStore) Claim(path string, single bool) (*Claim, error) {
	c := &localClaim{files: l.files, single: single}
	if err := c.take(path); err != nil {
		c.release(l.ctx)
		return nil, err
	}
	return takeClaim(l.ctx, c)
}

func (l localStore) Recover(path string) error {
	info, err := os.Stat(path)
	if claim, err := l.Claim(path, err == nil && !info.IsDir()); err == nil { // the next job on the path will report any error
		claim.Release()
	}
	return nil
}

func (c *localClaim) take(path string) error {
	workingDir, err := os.Getwd()
	if err != nil {
		return err
	}
	named := absolute(workingDir, path)
	if c.dir, err = resolveLinks(named); err != nil {
		return err
	}
	if c.parent() == c.dir {
		return errors.New("it is the root directory; choose another output.path")
	}
	if err := c.checkKind(path); err != nil {
		return err
	}
	// A link may dangle only because a job died between its two renames.
	if exists(named) && !exists(c.dir) && !exists(c.retired()) {
		return errors.New("it already exists, as a link to nothing; choose another output.path, such as the directory that the link should lead to")
	}
	if err := c.takeLock(); err != nil {
		return err
	}
	c.endPresence = c.lock.ShowPresence()
	return nil
}

// checkKind refuses what no output can replace, whatever the options.
func (c *localClaim) checkKind(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil //nolint:nilerr // the path is absent, or taking the lock will report what is wrong
	case !info.IsDir() && !info.Mode().IsRegular():
		return errors.New(`it is a device or a pipe; for standard output, set output.path = "-"`)
	case c.single && info.IsDir():
		return errors.New("it is a directory, and with output.single_file it must name the file; choose another output.path")
	case c.single:
	case !info.IsDir():
		return errNotDirectory
	case isMountPoint(c.dir):
		return fmt.Errorf("it is a mount point, and the commit cannot rename a directory onto one; set output.path to a directory inside it, such as %s", filepath.Join(path, "result"))
	}
	return nil
}

func (c *localClaim) list(ctx context.Context) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		switch info, err := os.Lstat(c.dir); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			yield(Entry{}, err)
		case c.single && !info.Mode().IsRegular(), !c.single && !info.IsDir():
			yield(Entry{}, ErrLateArrival)
		case c.single:
			yield(Entry{Name: Whole, Size: info.Size()}, nil)
		case yield(Entry{Name: Whole, Kind: Folder}, nil):
			localStore{ctx, c.files}.Walk(c.dir)(yield)
		}
	}
}

func (c *localClaim) firstContained(paths iter.Seq[string]) (string, error) {
	workingDir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	identity, _ := os.Lstat(c.dir) // nil if the path is absent
	claimed := subtree{root: c.dir, identity: identity, answers: map[string]bool{}}
	for path := range paths {
		whole := absolute(workingDir, path)
		if claimed.holds(whole) {
			return path, nil
		}
		// Only the answers for its directories help with other paths, and a job may have millions of files.
		delete(claimed.answers, whole)
	}
	return "", nil
}

func (c *localClaim) release(context.Context) {
	if c.lock != nil {
		// The file is unlinked while it is still locked, so that another job's lock is never removed.
		_ = c.files.RemoveAll(c.lock.Name())
		c.endPresence()
		c.lock.Release()
	}
	for _, dir := range slices.Backward(c.madeParents) {
		_ = c.removeIfEmpty(dir)
	}
}

func (c *localClaim) parent() string { return filepath.Dir(c.dir) }

// staging holds the new output before the commit, and the old one after an exchange.
func (c *localClaim) staging() string { return c.hidden("staging") }

// retired holds the old output during a commit by two renames.
func (c *localClaim) retired() string { return c.hidden("old") }

func (c *localClaim) journal() string      { return c.hidden("journal") }
func (c *localClaim) sourceListV1() string { return c.hidden("sources") }

// draft holds a file until it is complete.
func (c *localClaim) draft() string { return c.hidden("draft") }

// stagedName returns a file's path in the staging directory. A single file is staged there too, which keeps it private.
func (c *localClaim) stagedName(name string) string {
	if c.single {
		return "file"
	}
	return name
}

func (c *localClaim) stagedPath(name string) string {
	return filepath.Join(c.staging(), c.stagedName(name))
}

func (c *localClaim) hidden(role string) string {
	stem := filepath.Base(c.dir)
	if len(stem) > maxStem {
		stem = fmt.Sprintf("%s-%x", strings.ToValidUTF8(stem[:maxStem/2], ""), sha256.Sum256([]byte(stem)))
	}
	return filepath.Join(c.parent(), "."+stem+".mrt-"+role)
}

func (c *localClaim) takeLock() (err error) {
	for range lockTries {
		if err = c.makeParents(c.parent()); err == nil {
			c.lock, err = c.lockFile(c.hidden("lock"))
		}
		// A job that ends removes its lock file, and perhaps the parents too, so this may have to be tried again.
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
func (c *localClaim) lockFile(path string) (*disk.File, error) {
	isNew := !exists(path)
	f, err := c.files.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o666)
	if err != nil {
		return nil, err
	}
	locked, err := f.TryLock()
	switch {
	case err != nil:
		if isNew {
			_ = c.files.RemoveAll(path) // the lock's error is the one worth reporting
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

func (c *localClaim) makeParents(dir string) error {
	if exists(dir) {
		return nil
	}
	if err := c.makeParents(filepath.Dir(dir)); err != nil {
		return err
	}
	err := c.files.Mkdir(dir, 0o777)
	if err == nil {
		c.madeParents = append(c.madeParents, dir)
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
