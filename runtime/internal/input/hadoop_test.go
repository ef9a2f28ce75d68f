package input

import (
	"cmp"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

func TestHadoopSplits(t *testing.T) {
	type span struct {
		Path          string
		Start, Length int64
	}
	vectors := loadVectors[struct {
		Cases []struct {
			Name  string
			Files []struct {
				Name string
				Size int64
			}
			BlockSize, MinSize int64
			MaxSize            *int64
			BeforeSort         []span `json:"before_sort"`
		}
	}](t, "splits.json")
	unknownToHadoop := []string{".xz", ".zip", ".tar", ".tgz", ".lzo"}
	for _, c := range vectors.Cases {
		in := spec.Input{BlockSize: c.BlockSize, SplitMin: c.MinSize, SplitMax: *cmp.Or(c.MaxSize, &c.BlockSize)}
		var files []desc.InputFile
		for _, f := range c.Files {
			if !isHidden(f.Name) {
				file := desc.InputFile{Path: f.Name, Size: f.Size}
				if kind := filetype.OfName(f.Name); kind != filetype.Plain && !slices.Contains(unknownToHadoop, filepath.Ext(f.Name)) {
					file.Content = filetype.Gzip
				}
				files = append(files, file)
			}
		}
		var got []span
		for _, s := range textSplits(files, in.SplitSize()) {
			got = append(got, span{s.File.Path, s.Start, s.Length})
		}
		if c.Name == "bz2_is_splittable" { // not in mrt
			c.BeforeSort = []span{{"a.bz2", 0, 350}}
		}
		if !slices.Equal(got, c.BeforeSort) {
			t.Errorf("%s: got %v, want %v", c.Name, got, c.BeforeSort)
		}
	}
}

func TestHadoopListing(t *testing.T) {
	vectors := loadVectors[struct {
		Trees map[string][]struct{ Path, Type, Target string }
		Cases []struct {
			Name, Tree    string
			Inputs, Files []string
			Recursive     bool
			CommaList     bool `json:"comma_list"`
			IgnoreSubdirs bool `json:"ignore_subdirs"`
			Error         struct{ Kind string }
		}
	}](t, "listing.json")
	differences := map[string][]string{
		"double_star_does_not_descend": {"in/sub/deep/c"},
		"brackets_are_a_glob":          {"in/x[1]"},
		"colon_in_name":                {"colon/t12:30"},
		"symlink_loop_recursive":       {"loop/f"},
		// A link to nothing is listed, as a bad file.
		"dangling_symlink_in_directory": {"broken/f", "broken/gone"},
		"dangling_symlink_named":        {"broken/gone"},
	}
	phrases := map[string]string{
		"not_found": "does not exist;", "no_match": "matches no files",
		"bad_pattern": "not a valid pattern", "subdirectory": "input.recursive",
	}
	for _, c := range vectors.Cases {
		if c.CommaList || c.IgnoreSubdirs {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			dir := t.TempDir()
			for _, node := range vectors.Trees[c.Tree] {
				path := filepath.Join(dir, node.Path)
				must(t, os.MkdirAll(filepath.Dir(path), 0o755))
				switch node.Type {
				case "dir":
					must(t, os.Mkdir(path, 0o755))
				case "symlink":
					must(t, os.Symlink(node.Target, path))
				default:
					write(t, path, "x\n")
				}
			}
			if c.Tree == "flat" {
				if _, err := os.Stat(filepath.Join(dir, "IN")); err == nil {
					t.Skip("the file system ignores letter case")
				}
			}
			got, err := listNames(t, spec.Input{Dir: dir, Paths: c.Inputs, Recursive: c.Recursive, AllowRepeats: true})
			want, differs := differences[c.Name]
			switch {
			case differs:
			case c.Name == "hidden_underscore_named", c.Name == "hidden_directory_named":
				_ = wantFault(t, err, "is hidden")
				return
			case c.Error.Kind != "":
				_ = wantFault(t, err, phrases[c.Error.Kind])
				return
			default:
				want = c.Files
			}
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		})
	}
}

func TestHadoopLines(t *testing.T) {
	type line struct {
		Offset int64
		Line   string
		Hex    string `json:"line_hex"`
	}
	vectors := loadVectors[struct {
		Cases []struct {
			Name, Content, Delimiter string
			Hex                      string `json:"content_hex"`
			SplitSize                int64  `json:"split_size"`
			Bug                      bool   `json:"hadoop_bug"`
			Single                   []line `json:"single_split"`
			Splits                   []struct {
				Start, Length int64
				Records       []line
			}
		}
	}](t, "lines.json")
	unhex := func(s string) string {
		data, err := hex.DecodeString(s)
		must(t, err)
		return string(data)
	}
	records := func(lines []line) (records []record) {
		for _, l := range lines {
			records = append(records, record{l.Offset, l.Line + unhex(l.Hex)})
		}
		return records
	}
	for _, c := range vectors.Cases {
		t.Run(c.Name, func(t *testing.T) {
			files := listed(t, "f", c.Content+unhex(c.Hex))
			r := NewReader(t.Context(), desc.ReadOptions{Delimiter: c.Delimiter})
			if c.Bug {
				wantRecords(t, r, files, c.SplitSize, records(c.Single))
				return
			}
			for _, s := range c.Splits {
				got, err := readSplit(r, desc.Split{File: &files[0], Start: s.Start, Length: s.Length})
				if want := records(s.Records); err != nil || !slices.Equal(got, want) {
					t.Errorf("split at %d: got %v, %v; want %v", s.Start, got, err, want)
				}
			}
		})
	}
}
