package output

import (
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/spec"
)

// commitNames commits an empty file under each name.
func commitNames(t *testing.T, files disk.FS, dir string, mode Mode, names ...string) error {
	target, err := Claim(t.Context(), files, dir, Options{Mode: mode, Layout: NewLayout(desc.OutputStyle{Folder: "day={key}"}, spec.Output{})})
	if err != nil {
		return err
	}
	defer target.Release()
	var parts []Part
	for _, name := range names {
		parts = append(parts, Part{NewFile: blob.NewFile{From: plantTree(t, t.TempDir(), fileTree{"part": ""}) + "/part", Name: name}, Alone: !strings.Contains(name, "part-")})
	}
	return target.Commit(t.Context(), parts, noManifest)
}

func TestALaterJobKnowsWhatAnEarlierOneWrote(t *testing.T) {
	noMarks := disk.FS{Fault: func(op, _ string) error { return map[string]error{"mark": syscall.ENOTSUP}[op] }}
	for name, files := range map[string]disk.FS{"with marks": {}, "without": noMarks} {
		t.Run(name, func(t *testing.T) {
			out := t.TempDir() + "/out"
			// An older mrt listed its files in the manifest.
			plantTree(t, out, fileTree{"_SUCCESS": "", "_manifest.json": `{"parts": [{"name": "day=1/part-0"}, {"name": "old.bin"}]}`, "day=1/part-0": "", "old.bin": ""})
			mustSucceed(t, commitNames(t, files, out, ReplaceFolders, "day=2/part-0", "index/new.bin"))
			want := []string{"_SUCCESS", "day=1/part-0", "day=2/part-0", "index/new.bin", "old.bin"}
			if _, err := unix.Lgetxattr(out+"/_SUCCESS", "user.mrt.name", nil); err != nil {
				want = slices.Insert(want, 0, listFile)
			} else if files.Fault != nil {
				t.Error("_SUCCESS says that the files have marks")
			}
			if got := slices.Sorted(maps.Keys(readTree(t, out))); !slices.Equal(got, want) {
				t.Fatalf("the output holds %q, want %q", got, want)
			}

			plantTree(t, out, fileTree{"day=2/part-7": "the user's"})
			mustMention(t, commitNames(t, files, out, ReplaceFolders, "day=2/part-0"), `"day=2/part-7", which no job wrote`)
			mustMention(t, commitNames(t, files, out, ReplaceAll, "part-0"), `"day=2/part-7", which no job wrote`)
			mustSucceed(t, os.Remove(out+"/day=2/part-7"))
			mustSucceed(t, commitNames(t, files, out, ReplaceAll, "part-0"))
			if got := slices.Sorted(maps.Keys(readTree(t, out))); !slices.Equal(got, []string{"_SUCCESS", "part-0"}) {
				t.Errorf("the output holds %q", got)
			}
		})
	}
}
