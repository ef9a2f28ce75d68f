package output

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/desc"
)

const (
	successFile  = "_SUCCESS"
	manifestFile = "_manifest.json"
	skippedFile  = "_skipped.jsonl"
	finderFile   = ".DS_Store"
)

// partName matches the parts of mrt, and those of Hadoop.
var partName = regexp.MustCompile(`^part-((.+-)?[mr]-)?\d+(\.(csv|jsonl|parquet))?(\.(gz|zst|lz4|bz2|snappy|deflate))?$`)

var (
	codecSuffix    = regexp.MustCompile(`\.(gz|zst|lz4)$`)
	errNoJobOutput = errors.New("it has no " + successFile + ", and output.replace changes only a job's output; choose another output.path")
)

// rules say what a job may replace, wherever its output lies.
type rules struct {
	mode       Mode
	singleFile bool
	suffix     string
	style      desc.Style
}

func rulesOf(o Options) rules { return rules{o.Mode, o.SingleFile, o.Suffix, o.Style} }

func errForeign(name string) error {
	return refuseOverwrite(fmt.Sprintf("it holds %q, which no job wrote", name))
}

func errForeignInFolder(name string) error {
	return fmt.Errorf("it holds %q, which no job wrote, and replacing its folder would delete; move that away", name)
}

func errNeeded(path string) error {
	return fmt.Errorf("it is or holds %s, which the job needs; choose another output.path", path)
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
	return name == successFile || name == manifestFile || name == skippedFile || name == listFile
}

func (t rules) isPartName(base string) bool {
	return partName.MatchString(base) || partName.MatchString(strings.TrimSuffix(base, t.suffix))
}

func (t rules) isJobFile(name string, listed map[string]bool) bool {
	folder, base := filepath.Split(name)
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

// layoutCheck returns a check of an old file's name. It refuses parts that a reader would take together with the new ones, and find twice or in another format.
func (t rules) layoutCheck() func(name string) error {
	pattern := "^"
	for _, text := range placeholder.Split(t.style.Folder, -1) {
		pattern += regexp.QuoteMeta(text) + "[^/]+"
	}
	fits := regexp.MustCompile(strings.TrimSuffix(pattern, "[^/]+") + `/[^/]*\d` + regexp.QuoteMeta(codecSuffix.ReplaceAllString(t.suffix, "")) + "$")
	return func(name string) error {
		first, _, _ := strings.Cut(name, "/")
		if !strings.HasPrefix(path.Base(name), "part-") || fits.MatchString(codecSuffix.ReplaceAllString(name, "")) || t.isNamed(first) || strings.Contains(name, "%~") {
			return nil
		}
		return fmt.Errorf(`it holds %q, which output.folder = %q and this format would not write, and which would stay beside the new parts; `+
			`put those settings back, choose another output.path, or replace it all with --overwrite --set output.replace=all`, name, t.style.Folder)
	}
}

func (t rules) isNamed(folder string) bool {
	return slices.Contains(t.style.Named, folder) || slices.Contains(t.style.Reserved, folder)
}

// shrunken returns the first folder that some parts would leave with under half of its bytes, if there is one.
func (t rules) shrunken(parts []Part, oldSize func(folder string) int64) string {
	sizes := map[string]int64{}
	for _, part := range parts {
		if !part.Alone && unitOf(part) != part.Name {
			sizes[unitOf(part)] += part.Size
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(sizes)) {
		if oldSize(folder) > 2*sizes[folder] && !t.isNamed(folder) {
			return folder
		}
	}
	return ""
}
