package task

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/spill"
	"github.com/mrt/mrt/runtime/internal/store"
)

// A tableCache remembers the lookup tables of a Runner's last attempt, so that the next need not download or check them again.
type tableCache struct {
	checked map[string]int64  // the modification time of each table when its CRC was checked, by path or URL
	fetched map[string]string // the path of the local copy, by URL
}

// prepare returns the local path of each of an attempt's tables, by node, and downloads those that are objects
// into dir. It checks their CRCs, because a plugin maps a table and trusts its content. A table is checked only
// once, unless its modification time changes.
func (c *tableCache) prepare(a *attempt, dir string) (map[string]string, error) {
	checked := map[string]int64{}
	paths, err := c.fetch(a, dir)
	if err != nil {
		return nil, err
	}
	for name, t := range a.Tables {
		info, err := os.Stat(paths[name])
		if err != nil {
			return nil, &desc.Failure{Cause: desc.DamagedRun, Run: t.Path, Message: err.Error()}
		}
		checked[t.Path] = info.ModTime().UnixNano()
		if checked[t.Path] == c.checked[t.Path] {
			continue
		}
		if sum, err := store.FileCRC(a.ctx, a.files, paths[name]); err != nil {
			return nil, err
		} else if sum != t.Digest {
			return nil, &desc.Failure{Cause: desc.DamagedRun, Run: t.Path, Message: t.Path + " is damaged"}
		}
	}
	c.checked = checked
	return paths, nil
}

// fetch returns a local path for each table, so that plugins can map it. It deletes the copies that this attempt does not use.
func (c *tableCache) fetch(a *attempt, dir string) (map[string]string, error) {
	fetched := map[string]string{}
	defer func() {
		for url, path := range c.fetched {
			if fetched[url] == "" {
				_ = a.files.RemoveAll(path) // if this fails, the file goes with the Runner's directory
			}
		}
		c.fetched = fetched
	}()
	paths := map[string]string{}
	for name, t := range a.Tables {
		paths[name] = t.Path
		if !blob.IsObject(t.Path) {
			continue
		}
		path := cmp.Or(fetched[t.Path], c.fetched[t.Path])
		if path == "" {
			path = filepath.Join(dir, "table-"+rand.Text())
			if err := download(a, t, path); err != nil {
				return nil, err
			}
		}
		paths[name], fetched[t.Path] = path, path
	}
	return paths, nil
}

func download(a *attempt, t desc.StageRun, path string) error {
	if err := a.files.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	file, err := a.files.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(spill.AsDamage(t.Path, blob.At(a.ctx, a.files, t.Path).Copy(file, t.Path, blob.Span{End: t.Size})), file.Close())
}
