package output

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/spec"
)

// atEveryOperation runs a commit again and again, with a fault at each of its file operations in turn. A lasting fault
// fails all later ones too, and so leaves what a kill would.
func atEveryOperation(t *testing.T, canExchange bool, commit func(t *testing.T, files disk.FS, killed bool) error) {
	for _, lasting := range []bool{false, true} {
		t.Run(fmt.Sprintf("exchange=%v, lasting=%v", canExchange, lasting), func(t *testing.T) {
			t.Parallel()
			for failAt := int32(1); ; failAt++ {
				t.Logf("failing operation %d", failAt)
				var operations atomic.Int32
				err := commit(t, disk.FS{Fault: func(op, _ string) error {
					if op == "exchange" && !canExchange {
						return syscall.EINVAL
					}
					if n := operations.Add(1); n == failAt || lasting && n > failAt {
						return syscall.EIO
					}
					return nil
				}}, lasting)
				reached := operations.Load() >= failAt
				if err != nil && (!reached || !errors.Is(err, syscall.EIO)) {
					t.Fatalf("error = %v, which is not the fault", err)
				}
				if !reached {
					if failAt < 10 {
						t.Errorf("only %d operations passed through disk", failAt-1)
					}
					return
				}
			}
		})
	}
}

func below(tree fileTree, prefix string) fileTree {
	tree = maps.Clone(tree)
	maps.DeleteFunc(tree, func(name, _ string) bool { return !strings.HasPrefix(name, prefix) })
	return tree
}

var byMonthAndDay = Options{Mode: ReplaceFolders, MayShrink: true, Layout: NewLayout(desc.OutputStyle{Folder: "m={1}/d={2}", Named: []string{"rejects"}}, spec.Output{})}

func TestReplacingFoldersSurvivesAFaultAtEveryStep(t *testing.T) {
	t.Parallel()
	before := fileTree{
		"out/_SUCCESS": "", "out/_skipped.jsonl": "old", "out/m=1/d=1/part-0": "old", "out/m=1/d=2/part-0": "old", "out/m=1/d=2/part-1": "old",
		"out/m=1/d=3/part-1": "old", "out/m=3/d=4/part-0": "old", "out/m=3/d=4/part-1": "old",
	}
	written := fileTree{"m=1/d=2/part-0": "a", "m=1/d=2/part-2": "b", "m=1/d=3/part-0": "c", "m=2/d=2/part-0": "d"}
	owning := Options{Mode: ReplaceFolders, Layout: NewLayout(desc.OutputStyle{Folder: "m={1}/d={2}"}, spec.Output{Ranges: []spec.Range{{Name: "d", First: "2", Last: "4"}}})}
	after := fileTree{"out/_SUCCESS": "", "out/m=1/d=1/part-0": "old"}
	for name, content := range written {
		after["out/"+name] = content
	}
	for _, canExchange := range []bool{true, false} {
		atEveryOperation(t, canExchange, func(t *testing.T, files disk.FS, _ bool) error {
			root, work := plantTree(t, t.TempDir(), before), plantTree(t, t.TempDir(), written)
			var parts []Part
			for _, name := range slices.Sorted(maps.Keys(written)) {
				parts = append(parts, partOf(work+"/"+name, name))
			}
			target, err := Claim(t.Context(), files, root+"/out", owning)
			if err == nil {
				err = target.Commit(t.Context(), parts, noManifest)
				target.Release()
			}
			for _, folder := range []string{"out/m=1/d=1", "out/m=1/d=2", "out/m=1/d=3", "out/m=2", "out/m=3/d=4"} {
				seen := below(readTree(t, root), folder)
				if !maps.Equal(seen, below(before, folder)) && !maps.Equal(seen, below(after, folder)) && (canExchange || len(seen) > 0) {
					t.Fatalf("after error %v, a reader sees %q", err, seen)
				}
			}

			next, claimErr := Claim(t.Context(), disk.FS{}, root+"/out", byMonthAndDay)
			mustSucceed(t, claimErr)
			next.Release()
			if got := readTree(t, root); !maps.Equal(got, after) {
				if err == nil {
					t.Fatalf("a commit that succeeded left %q", got)
				}
				expectTree(t, root, before)
				expectTree(t, work, written)
			}
			return err
		})
	}
}

func TestASingleFileSurvivesAFaultAtEveryStep(t *testing.T) {
	t.Parallel()
	for _, before := range []fileTree{{}, {"out": "old"}} {
		atEveryOperation(t, true, func(t *testing.T, files disk.FS, killed bool) error {
			root, work := plantTree(t, t.TempDir(), before), plantTree(t, t.TempDir(), fileTree{"joined": "new"})
			options := Options{Mode: ReplaceAll, SingleFile: true}
			target, err := Claim(t.Context(), files, root+"/out", options)
			if err == nil {
				err = target.Commit(t.Context(), []Part{partOf(work+"/joined", blob.Whole)}, noManifest)
				target.Release()
			}
			want := before
			if err == nil {
				want = fileTree{"out": "new"}
			}
			if got := below(readTree(t, root), "out"); !maps.Equal(got, want) {
				t.Fatalf("after error %v: files = %q, want %q", err, got, want)
			}
			if killed || err == nil {
				next, err := Claim(t.Context(), disk.FS{}, root+"/out", options)
				mustSucceed(t, err)
				next.Release()
				expectTree(t, root, want)
			}
			return err
		})
	}
}

func TestReplacingFoldersRefusesAnotherLayout(t *testing.T) {
	t.Parallel()
	for part, fits := range map[string]bool{
		"m=1/d=1/part-0.gz": true, "rejects/part-0.csv": true, "m=1/notes": true,
		"part-0": false, "m=1/part-0": false, "m=1/d=1/h=1/part-0": false, "month=1/d=1/part-0": false, "m=1/d=1/part-0.csv": false,
	} {
		root := plantTree(t, t.TempDir(), fileTree{"out/_SUCCESS": "", "out/" + part: "old"})
		target, err := Claim(t.Context(), disk.FS{}, root+"/out", byMonthAndDay)
		target.Release()
		if fits {
			mustSucceed(t, err)
		} else {
			mustMention(t, err, part, "output.replace=all")
		}
	}
}

// Once its commit has been finished, only a job that made the whole output may replace it without --overwrite.
func TestAnInterruptedCommitOfFoldersIsNoLicenceToReplaceAll(t *testing.T) {
	t.Parallel()
	root := plantTree(t, t.TempDir(), fileTree{"out/_SUCCESS": "", "out/m=1/d=1/part-0": "old", "out/m=1/d=2/part-0": "old", "new": "new"})
	options := byMonthAndDay
	options.Job = "nightly"
	target, err := Claim(t.Context(), disk.FS{Fault: func(op, _ string) error { return map[string]error{"exchange": syscall.EIO}[op] }}, root+"/out", options)
	mustSucceed(t, err)
	mustMention(t, target.Commit(t.Context(), []Part{partOf(root+"/new", "m=1/d=2/part-0")}, noManifest), "the next job")
	target.Release()
	_, err = Claim(t.Context(), disk.FS{}, root+"/out", Options{Job: "nightly"})
	mustMention(t, err, "already exists")
	expectTree(t, root, fileTree{"out/_SUCCESS": "", "out/m=1/d=1/part-0": "old", "out/m=1/d=2/part-0": "new"})
}

func TestARangeLeavesOutOnlyFoldersOfItsTemplate(t *testing.T) {
	t.Parallel()
	layout := NewLayout(desc.OutputStyle{Folder: "m={1}/d={2}", Named: []string{"rejects"}}, spec.Output{Ranges: []spec.Range{{Name: "d", First: "2", Last: "4"}}})
	for folder, want := range map[string]bool{"m=1/d=1": true, "m=1/d=1/index": true, "m=1/d=2": false, "m=1": false, "index/a": false, ".": false, "": false, "rejects": false} {
		if layout.LeavesOut(folder) != want {
			t.Errorf("%q is left out: %v", folder, !want)
		}
	}
}

func TestAReadOnlyFolderStopsTheCommitBeforeItChangesAnything(t *testing.T) {
	t.Parallel()
	if os.Geteuid() == 0 {
		t.Skip("no folder is read-only to root")
	}
	before := fileTree{"out/_SUCCESS": "", "out/m=1/d=1/part-0": "old", "out/m=1/d=2/part-0": "old"}
	root := plantTree(t, t.TempDir(), before)
	mustSucceed(t, os.Chmod(root+"/out/m=1/d=2", 0o500))
	t.Cleanup(func() { mustSucceed(t, os.Chmod(root+"/out/m=1/d=2", 0o700)) })
	commit := func(days ...string) error {
		target, err := Claim(t.Context(), disk.FS{}, root+"/out", byMonthAndDay)
		mustSucceed(t, err)
		defer target.Release()
		var parts []Part
		for _, day := range days {
			parts = append(parts, Part{NewFile: blob.NewFile{Name: "m=1/d=" + day + "/part-0"}})
		}
		return target.Commit(t.Context(), parts, noManifest)
	}
	mustMention(t, commit("1", "2"), "d=2 is read-only")
	expectTree(t, root, before)
	mustSucceed(t, commit("3"))
}
