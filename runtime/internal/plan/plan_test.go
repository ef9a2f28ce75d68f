package plan

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/mrt/mrt/internal/planner"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"

	st "github.com/mrt/mrt/runtime/internal/spill/spilltest"
	"github.com/mrt/mrt/runtime/spec"
)

func TestMapsAreInHadoopsOrder(t *testing.T) {
	type span struct {
		Path          string
		Start, Length int64
	}
	var vectors struct {
		Cases []struct {
			Name  string
			Files []struct {
				Name string
				Size int64
			}
			BlockSize, MinSize int64
			MaxSize            *int64
			Splits             []span
		}
	}
	data, err := os.ReadFile("../../../testdata/hadoop/splits.json")
	st.Must(t, err)
	st.Must(t, json.Unmarshal(data, &vectors))
	for _, c := range vectors.Cases {
		t.Run(c.Name, func(t *testing.T) {
			dir := t.TempDir()
			for _, f := range c.Files {
				path := filepath.Join(dir, f.Name)
				if _, err := os.Stat(path); err == nil {
					t.Skip("the file system ignores letter case")
				}
				var text []byte // for the suffixes that Hadoop has no codec for, since mrt goes by the content
				if slices.Contains([]string{".tgz", ".xz", ".zip"}, filepath.Ext(path)) {
					text = bytes.Repeat([]byte("a"), int(f.Size))
				}
				st.Must(t, os.WriteFile(path, text, 0o600))
				st.Must(t, os.Truncate(path, f.Size))
			}
			in := spec.Input{Dir: dir, Paths: []string{dir}, Pack: true, BlockSize: c.BlockSize, SplitMin: c.MinSize, SplitMax: *cmp.Or(c.MaxSize, &c.BlockSize)}
			p, err := planOf(t, &spec.Spec{Stages: []spec.Stage{{Name: "main", Inputs: []spec.Input{in}}}, Runtime: spec.Runtime{WorkDir: t.TempDir()}})
			st.Must(t, err)
			var got []span
			for _, m := range p.Stages[0].Maps {
				got = append(got, span{filepath.Base(m.Splits[0].File.Path), m.Splits[0].Start, m.Bytes})
			}
			if c.Name == "bz2_is_splittable" { // not in mrt
				c.Splits = []span{{"a.bz2", 0, 350}}
			}
			if !slices.Equal(got, c.Splits) {
				t.Errorf("got %v, want %v", got, c.Splits)
			}
		})
	}
}

func smallFiles(n int, size int64) []desc.InputFile {
	files := make([]desc.InputFile, n)
	for i := range files {
		files[i] = desc.InputFile{Path: fmt.Sprintf("/in/%05d", i), Size: size}
	}
	return files
}

var packed = spec.Input{Dir: "/in", Pack: true, BlockSize: 1000, SplitMax: 1000}

func TestPacksKeepOrderAndAreBounded(t *testing.T) {
	for _, size := range []int64{0, 1, 100, 499} {
		files := smallFiles(2000, size)
		files[700].Size = 2500
		splits := textSplits(files)
		packs := pack(packed, splits)
		if !slices.Equal(slices.Concat(packs...), splits) || len(packs) > len(splits)/2 {
			t.Fatalf("size %d: %d packs, or their order changed", size, len(packs))
		}
		for _, p := range packs {
			if len(p) > 128 || int64(len(p))*size > 2000 || len(p) > 1 && slices.ContainsFunc(p, func(s desc.Split) bool { return s.File == &files[700] }) {
				t.Fatalf("size %d: a pack of %d from %s", size, len(p), p[0].File.Path)
			}
		}
	}
	if few := textSplits(smallFiles(packBeyond, 1)); len(pack(packed, few)) != packBeyond {
		t.Error("few files were packed")
	}
}

func TestANewFileChangesOnlyPacksNearIt(t *testing.T) {
	files := smallFiles(1000, 1)
	all := pack(packed, textSplits(files))
	for added := 0; added < len(files); added += 7 {
		old := pack(packed, slices.Delete(textSplits(files), added, added+1))
		start := 0
		for _, p := range all {
			kept := slices.ContainsFunc(old, func(o []desc.Split) bool { return slices.Equal(o, p) })
			if !kept && (start > added+128 || start+len(p) < added-128) {
				t.Fatalf("file %d changed the pack at %d", added, start)
			}
			start += len(p)
		}
	}
}

func TestAutomaticReduceTasks(t *testing.T) {
	for bytes, want := range map[int64]int{0: 1, 64 * mib: 1, 64*mib + 1: 2, 129 * mib: 4, 1 << 30: 16, 1 << 40: 1024, 1<<40 + 1: 2048, 10e12: 4096, 1 << 60: 1 << 16} {
		if got := reduceTasks(bytes, planner.TaskBytes); got != want {
			t.Errorf("%d bytes: got %d, want %d", bytes, got, want)
		}
	}
}

func TestSampleWindowsSpreadOverTheInput(t *testing.T) {
	files := []desc.InputFile{{Path: "a", Size: 192 * mib}, {Path: "empty"}, {Path: "b.gz", Size: 32 * mib}, {Path: "c", Size: 32 * mib}}
	stage := Stage{Files: [][]desc.InputFile{files}, Bytes: 256 * mib, Reduces: 4}
	read, windows := stage.SampleReads()[0], map[string]int64{}
	for i, s := range read.Splits[:slices.Index(read.Limits, 0)] {
		if s.File.Splittable() && s.Start/mib != windows[s.File.Path] || !s.File.Splittable() && s.Start != 0 || s.Start+s.Length > s.File.Size {
			t.Errorf("window %d is at %d of %s", i, s.Start, s.File.Path)
		}
		windows[s.File.Path] += read.Limits[i] / (8 << 10)
	}
	if want := map[string]int64{"a": 192, "b.gz": 32, "c": 32}; !reflect.DeepEqual(windows, want) {
		t.Errorf("got %v, want %v", windows, want)
	}
	if !reflect.DeepEqual(stage.SampleReads()[0], read) {
		t.Error("a second sample differs")
	}
}

func textSplits(files []desc.InputFile) []desc.Split {
	splits, _ := input.Splits(context.Background(), files, 1000, desc.ReadOptions{})
	return splits
}

func TestShuffleOfTenTerabytesNeedsFewReads(t *testing.T) {
	dir := t.TempDir()
	sparse, err := os.Create(filepath.Join(dir, "in"))
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(sparse.Truncate(1e12), sparse.Close()); err != nil {
		t.Fatal(err)
	}
	const paths = "input.paths = ['in', 'in', 'in', 'in', 'in', 'in', 'in', 'in', 'in', 'in']\ninput.allow_repeats = true\noutput.path = 'out'\nruntime.memory = '4GiB'\n"
	for settings, want := range map[string][2]int{"": {4660, 4096}, "input.block_size = '1GiB'": {9320, 4096}, "reduce.tasks = 0": {149020, 0}} {
		s, err := spec.Parse(filepath.Join(dir, "job.toml"), []byte(paths+settings))
		if err != nil {
			t.Fatal(err)
		}
		p, err := planOf(t, s)
		if err != nil {
			t.Fatal(err)
		}
		if got := [2]int{len(p.Stages[0].Maps), p.Stages[0].Reduces}; got != want {
			t.Errorf("with %q: %d maps and reduces, want %d", settings, got, want)
		}
	}
}

// planOf plans the stages of a spec that has no pipeline.
func planOf(t *testing.T, s *spec.Spec) (*Plan, error) {
	return New(t.Context(), s, Compile(s), 0, nil)
}
