package blob

import (
	"bytes"
	"errors"
	"io/fs"
	"math/bits"
	"os"

	"github.com/mrt/mrt/runtime/internal/disk"
)

const permissionBits = fs.ModePerm | fs.ModeSetgid | fs.ModeSticky

// permissions say who may use a file or a folder.
type permissions struct {
	mode            fs.FileMode
	group           int
	acl, defaultACL []byte
}

func readPermissions(path string) (permissions, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return permissions{}, err
	}
	a := permissions{mode: info.Mode() & (permissionBits | fs.ModeType), group: int(statOf(info).Gid)}
	a.acl, err = readACL(path, accessACL)
	if err == nil && info.IsDir() {
		a.defaultACL, err = readACL(path, defaultACL)
	}
	return a, err
}

// grant gives a path these permissions. Where the group or the ACL cannot be kept, it grants less, never more.
func (a permissions) grant(files disk.FS, path string) error {
	now, err := readPermissions(path)
	if err != nil {
		return err
	}
	setACL := func(kind string, acl []byte) error {
		return files.Do("setacl", path, func() error { return writeACL(path, kind, acl) })
	}
	mode, acl := a.mode&permissionBits, a.acl
	if now.group != a.group && files.Do("chown", path, func() error { return os.Lchown(path, -1, a.group) }) != nil {
		if acl != nil {
			mode &^= 0o077
		}
		// The group changes, so users move between "group" and "others". Both classes get only the rights that both had.
		both := mode & (mode >> 3) & 0o007
		mode, acl = mode&^(0o077|fs.ModeSetgid)|both<<3|both, nil
	}
	if !bytes.Equal(now.acl, acl) && setACL(accessACL, acl) != nil {
		mode &^= 0o077
	}
	if !bytes.Equal(now.defaultACL, a.defaultACL) {
		_ = setACL(defaultACL, a.defaultACL) // it affects only files that are made later
	}
	if now.mode&permissionBits == mode && bytes.Equal(now.acl, acl) {
		return nil
	}
	return files.Chmod(path, mode)
}

func (a permissions) openness() int { return bits.OnesCount(uint(a.mode & 0o077)) }

// forNewFile returns the permissions that a file would get if it were created in this folder, instead of being linked into it.
func (a permissions) forNewFile(file permissions) permissions {
	if a.mode&fs.ModeSetgid != 0 {
		file.group = a.group
	}
	if a.defaultACL != nil {
		file.acl, file.mode = a.defaultACL, modeOfACL(a.defaultACL)&0o666
	}
	return file
}

// strictest returns the permissions of an output's most restricted folder, and of its most restricted part if it has one.
func (c *localClaim) strictest(isPart func(string) bool) (folder, part *permissions, err error) {
	err = c.files.WalkDir(c.dir, func(path string, entry fs.DirEntry, err error) error {
		least := &folder
		if err != nil {
			return err
		} else if !entry.IsDir() {
			least = &part
			if !isPart(entry.Name()) {
				return nil
			}
		}
		a, err := readPermissions(path)
		if *least == nil || a.openness() < (*least).openness() {
			*least = &a
		}
		return err
	})
	return folder, part, err
}

// keepPermissions gives each staged file and folder the permissions of the one that it replaces. A file or folder that replaces
// nothing gets those of the most restricted old part or folder. The staging directory comes last, and is private until then.
func (c *localClaim) keepPermissions(isPart func(string) bool) error {
	root, err := readPermissions(c.dir)
	if err != nil {
		return err
	}
	folder, part, err := c.strictest(isPart)
	if err != nil {
		return err
	}
	if err := c.files.WalkDir(c.staging(), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == c.staging() {
			return err
		}
		a, err := readPermissions(c.dir + path[len(c.staging()):])
		switch {
		case err == nil && a.mode.Type() == entry.Type():
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return err
		case entry.IsDir():
			a = *folder
		case part != nil:
			a = *part
		default:
			if a, err = readPermissions(path); err != nil {
				return err
			}
			a = root.forNewFile(a)
		}
		return a.grant(c.files, path)
	}); err != nil {
		return err
	}
	return root.grant(c.files, c.staging())
}

// keepFilePermissions gives a single file the permissions of the file that it replaces, or else those that a new file would get.
func (c *localClaim) keepFilePermissions(replacing bool) error {
	staged := c.stagedPath(Whole)
	own, err := readPermissions(staged)
	if err != nil {
		return err
	}
	var a permissions
	if replacing {
		a, err = readPermissions(c.dir)
	} else if a, err = readPermissions(c.parent()); err == nil {
		a = a.forNewFile(own)
	}
	if err != nil {
		return err
	}
	return a.grant(c.files, staged)
}

// removeTree removes a staged or a replaced output, even if its folders are read-only.
func (c *localClaim) removeTree(dir string) error {
	err := c.files.RemoveAll(dir)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = c.files.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = c.files.Chmod(path, 0o700) // the removal reports what is still in the way
		}
		return nil
	})
	return c.files.RemoveAll(dir)
}
