package output

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/blob"
)

// A job may replace only what a job has written. Such files are recognized by the store's marks or, in a store without marks, by
// being named like parts. In that case an output that has files of other names also gets a list of all its files.
const (
	manifestFile = "_manifest.json"
	skippedFile  = "_skipped.jsonl"
	listFile     = ".mrt-files"
	finderFile   = ".DS_Store"
)

// partName matches the parts of mrt, and those of Hadoop.
var partName = regexp.MustCompile(`^part-((.+-)?[mr]-)?\d+(\.(csv|jsonl|parquet))?(\.(gz|zst|lz4|bz2|snappy|deflate))?$`)

// An oldOutput is what lies where the output is to go.
type oldOutput struct {
	entries []blob.Entry    // the path itself first, if it exists
	listed  map[string]bool // the files without marks that a job wrote, or nil if only their names can tell
}

func (o oldOutput) find(name string) (blob.Entry, bool) {
	if at := slices.IndexFunc(o.entries, func(e blob.Entry) bool { return e.Name == name && e.Kind == blob.Regular }); at >= 0 {
		return o.entries[at], true
	}
	return blob.Entry{}, false
}

func (o oldOutput) isEmpty() bool {
	return !slices.ContainsFunc(o.entries, func(e blob.Entry) bool {
		return e.Name != finderFile && (e.Name != blob.Whole || e.Kind != blob.Folder)
	})
}

// inspectOld lists the old output, and fails unless the new one may take its place.
func (t *Target) inspectOld(ctx context.Context) (old oldOutput, _ error) {
	if needed, err := t.claim.FirstContained(t.Protected); err != nil {
		return old, err
	} else if needed != "" {
		return old, fmt.Errorf("it is or holds %s, which the job needs; if that is an earlier result which a pattern has matched, leave it out with input.exclude, and otherwise choose another output.path", needed)
	}
	old, err := t.listOld(ctx)
	if err != nil || t.SingleFile || old.isEmpty() {
		return old, err
	}
	_, isWhole := old.find(blob.SuccessName)
	if t.Mode == ReplaceFolders && !isWhole {
		return old, errNoJobOutput
	} else if t.Mode == ReplaceFolders {
		return old, t.Layout.check(old.entries, t.Suffixes)
	}
	if err := t.checkOnlyJobFiles(old); err != nil || isWhole {
		return old, err
	}
	return old, refuseOverwrite("it has no " + blob.SuccessName)
}

var errNoJobOutput = errors.New("it has no " + blob.SuccessName + ", and output.replace changes only a job's output; choose another output.path")

// listOld stops early where it can, since a mistaken path may hold any number of files.
func (t *Target) listOld(ctx context.Context) (old oldOutput, _ error) {
	var isOutput bool
	for e, err := range t.claim.List(ctx) {
		if err != nil {
			return old, err
		} else if t.Mode == ReplaceNothing {
			return old, ErrExists
		}
		old.entries = append(old.entries, e)
		if isOutput || e.Marked || e.Name == blob.Whole || e.Kind == blob.Folder || t.isJobFile(e.Name, nil) {
			continue
		}
		_, err := t.store(ctx).Lookup(blob.Join(t.path, blob.SuccessName))
		if isOutput = !errors.Is(err, fs.ErrNotExist); !isOutput {
			return old, nil
		}
	}
	var err error
	old.listed, err = t.listedParts(ctx, old)
	return old, err
}

func (t *Target) store(ctx context.Context) blob.Store { return blob.At(ctx, t.files, t.path) }

func (t *Target) listedParts(ctx context.Context, old oldOutput) (map[string]bool, error) {
	if success, _ := old.find(blob.SuccessName); success.Marked {
		return map[string]bool{}, nil // every file that a job wrote is marked
	}
	for _, name := range []string{listFile, manifestFile} {
		if list, has := old.find(name); has {
			var text bytes.Buffer
			err := t.store(ctx).Copy(&text, blob.Join(t.path, name), blob.Span{End: list.Size})
			return partsIn(text.Bytes()), err
		}
	}
	return nil, nil
}

// checkOnlyJobFiles fails if anything has been added to a job's output. An empty folder counts, since a job makes a
// folder only for a part.
func (t *Target) checkOnlyJobFiles(old oldOutput) error {
	filled := map[string]bool{}
	for _, e := range old.entries {
		if path.Base(e.Name) != finderFile {
			filled[path.Dir(e.Name)] = true
		}
	}
	for _, e := range old.entries[1:] {
		switch {
		case e.Kind == blob.MountPoint:
			return fmt.Errorf("it holds the mount point %q, which --overwrite would empty; choose another output.path", e.Name)
		case e.Kind == blob.Folder && filled[e.Name], t.isJobEntry(e, old):
		default:
			return refuseOverwrite(fmt.Sprintf("it holds %q, which no job wrote", e.Name))
		}
	}
	return nil
}

func refuseOverwrite(reason string) error {
	return fmt.Errorf("%s, and --overwrite replaces only a job's output; choose another output.path, or move it away", reason)
}

// listOf returns the file list for an output that has no marks, or nil if the files' names show that a job wrote them.
func (t *Target) listOf(parts []Part, kept []string) *blob.NewFile {
	isOther := func(name string) bool { return !t.isJobFile(name, nil) }
	if t.SingleFile || !slices.ContainsFunc(kept, isOther) && !slices.ContainsFunc(parts, func(p Part) bool { return isOther(p.Name) }) {
		return nil
	}
	names := slices.Clone(kept)
	for _, part := range parts {
		names = append(names, part.Name)
	}
	list, _ := json.Marshal(map[string][]string{"kept": names}) // the same form as in a manifest
	return &blob.NewFile{Name: listFile, Text: list}
}

// partsIn returns the names of the parts in a manifest or a list, or nil if it lists none.
func partsIn(data []byte) map[string]bool {
	var manifest struct {
		Parts []struct{ Name string }
		Kept  []string
	}
	var listed map[string]bool
	if json.Unmarshal(data, &manifest) == nil && len(manifest.Parts)+len(manifest.Kept) > 0 {
		listed = make(map[string]bool, len(manifest.Parts))
		for _, part := range manifest.Parts {
			listed[part.Name] = true
		}
		for _, name := range manifest.Kept {
			listed[name] = true
		}
	}
	return listed
}

func isMarker(name string) bool {
	return name == blob.SuccessName || name == manifestFile || name == skippedFile || name == listFile
}

func (t *Target) isPartName(base string) bool {
	return partName.MatchString(base) || partName.MatchString(strings.TrimSuffix(base, t.Suffixes[""]))
}

func (t *Target) isJobEntry(e blob.Entry, old oldOutput) bool {
	return e.Kind == blob.Regular && (e.Marked || t.isJobFile(e.Name, old.listed))
}

func (t *Target) isJobFile(name string, listed map[string]bool) bool {
	folder, base := path.Split(name)
	switch {
	case isMarker(name), base == finderFile, listed[name]:
		return true
	case t.isPartName(base):
		// JSON has U+FFFD for each byte that is not UTF-8, as this conversion does.
		return listed == nil || listed[string([]rune(name))]
	case strings.HasPrefix(base, ".") && strings.HasSuffix(base[1:], ".crc"):
		return t.isJobFile(folder+strings.TrimSuffix(base[1:], ".crc"), nil)
	}
	return false
}
