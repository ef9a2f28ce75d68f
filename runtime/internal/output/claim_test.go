package output

import (
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mrt/mrt/runtime/internal/disk"
)

// A fileTree maps paths to contents. A folder that is empty ends in "/"; a link holds "-> target".
type fileTree map[string]string

func mustSucceed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustMention(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("error = %v, want one with %q", err, word)
		}
	}
}

func plantTree(t *testing.T, root string, tree fileTree) string {
	t.Helper()
	for name, content := range tree {
		path := root + "/" + name
		mustSucceed(t, os.MkdirAll(filepath.Dir(path), 0o777))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			mustSucceed(t, os.Symlink(target, path))
		} else if !strings.HasSuffix(name, "/") {
			mustSucceed(t, os.WriteFile(path, []byte(content), 0o666))
		}
	}
	return root
}

func readTree(t *testing.T, root string) fileTree {
	t.Helper()
	tree := fileTree{}
	mustSucceed(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		name := path[len(root)+1:]
		delete(tree, filepath.Dir(name)+"/")
		switch {
		case entry.IsDir():
			tree[name+"/"] = ""
		case entry.Type().IsRegular():
			data, err := os.ReadFile(path)
			tree[name] = string(data)
			return err
		default:
			target, err := os.Readlink(path)
			tree[name] = "-> " + target
			return err
		}
		return nil
	}))
	return tree
}

func expectTree(t *testing.T, root string, want fileTree) {
	t.Helper()
	if got := readTree(t, root); !maps.Equal(got, want) {
		t.Fatalf("files = %q, want %q", got, want)
	}
}

func mustClaim(t *testing.T, path string, overwrite bool) *Target {
	t.Helper()
	return mustClaimOn(t, disk.FS{}, path, overwrite)
}

func mustClaimOn(t *testing.T, files disk.FS, path string, overwrite bool) *Target {
	t.Helper()
	target, err := claim(t, files, path, overwrite, nil)
	mustSucceed(t, err)
	t.Cleanup(target.Release)
	return target
}

func TestClaimRefusesWhatExists(t *testing.T) {
	t.Parallel()
	for name, tree := range map[string]fileTree{
		"empty directory": {"out/": ""},
		"file":            {"out": "x"},
		"output":          {"out/_SUCCESS": ""},
		"link":            {"out": "-> real", "real/": ""},
		"dangling link":   {"out": "-> no/where"},
	} {
		t.Run(name, func(t *testing.T) {
			root := plantTree(t, t.TempDir(), tree)
			_, err := claim(t, disk.FS{}, root+"/out", false, nil)
			mustMention(t, err, root+"/out", "already exists", "output.path")
			expectTree(t, root, tree)
		})
	}
}

func TestOverwriteTakesOnlyAJobsOutput(t *testing.T) {
	const listing = `{"parts":[{"name":"a/part-0"}]}`
	for name, c := range map[string]struct {
		tree               fileTree
		protected, refusal string
	}{
		"empty":          {tree: fileTree{"out/": ""}},
		"hadoop's":       {tree: fileTree{"out/_SUCCESS": "", "out/._SUCCESS.crc": "", "out/part-0": "", "out/.part-0.crc": "", "out/.DS_Store": ""}},
		"listed":         {tree: fileTree{"out/_SUCCESS": "", "out/_manifest.json": listing, "out/a/part-0": "", "out/_skipped.jsonl": ""}},
		"needed sibling": {tree: fileTree{"out/": "", "out2/in": ""}, protected: "out/../out2/in"},
		"unlisted":       {tree: fileTree{"out/_SUCCESS": "", "out/_manifest.json": listing, "out/part-0": ""}, refusal: `"part-0"`},
		"file":           {tree: fileTree{"out": "x"}, refusal: "not a directory"},
		"dangling link":  {tree: fileTree{"out": "-> gone"}, refusal: "link to nothing"},
		"unfinished":     {tree: fileTree{"out/part-0": ""}, refusal: "no _SUCCESS"},
		"foreign":        {tree: fileTree{"out/_SUCCESS": "", "out/a/notes": ""}, refusal: `"a/notes"`},
		"empty folder":   {tree: fileTree{"out/_SUCCESS": "", "out/a/part-0": "", "out/a/mine/": ""}, refusal: `"a/mine"`},
		"no manifest":    {tree: fileTree{"out/_SUCCESS": "", "out/part-r-00000.gz": "", "out/rejects/part-clean-m-00001": ""}},
		"like a part":    {tree: fileTree{"out/_SUCCESS": "", "out/part-r-00000.bak": ""}, refusal: `"part-r-00000.bak"`},
		"another job's":  {tree: fileTree{"out/_SUCCESS": "", "out/a/_SUCCESS": "", "out/a/part-0": ""}, refusal: `"a/_SUCCESS"`},
		"foreign crc":    {tree: fileTree{"out/_SUCCESS": "", "out/.crc": ""}, refusal: `".crc"`},
		"linked part":    {tree: fileTree{"out/_SUCCESS": "", "out/part-0": "-> _SUCCESS"}, refusal: `"part-0"`},
		"is needed":      {tree: fileTree{"out/": ""}, protected: "out", refusal: "the job needs"},
		"holds input":    {tree: fileTree{"out/_SUCCESS": "", "out/part-0": ""}, protected: "out/part-0", refusal: "out/part-0"},
		"linked input":   {tree: fileTree{"out/_SUCCESS": "", "out/part-0": "", "in": "-> out/part-0"}, protected: "in", refusal: "holds in,"},
		"linked folder":  {tree: fileTree{"out/_SUCCESS": "", "out/a/part-0": "", "in": "-> out/a"}, protected: "in/part-0", refusal: "in/part-0"},
		"will hold work": {tree: fileTree{"here": "-> ."}, protected: "here/out/work", refusal: "here/out/work"},
	} {
		t.Run(name, func(t *testing.T) {
			root := plantTree(t, t.TempDir(), c.tree)
			t.Chdir(root)
			target, err := claim(t, disk.FS{}, "out", true, strings.FieldsSeq("job.toml "+c.protected))
			if c.refusal == "" {
				mustSucceed(t, err)
				target.Release()
			} else {
				mustMention(t, err, "output out:", c.refusal, "output.path")
			}
			expectTree(t, root, c.tree)
		})
	}
}

func TestClaimIsExclusiveThroughLinks(t *testing.T) {
	t.Parallel()
	root := plantTree(t, t.TempDir(), fileTree{"real/": "", "alias": "-> real"})
	first := mustClaim(t, root+"/real/out", false)
	_, err := claim(t, disk.FS{}, root+"/alias/out/", true, nil)
	mustMention(t, err, "another job")
	first.Release()
	mustClaim(t, root+"/alias/out", false)
	first.Release()
	_, err = claim(t, disk.FS{}, root+"/real/out", false, nil)
	mustMention(t, err, "another job")
}

func TestClaimNoticesAnUnlinkedLock(t *testing.T) {
	t.Parallel()
	out := t.TempDir() + "/out"
	ending := mustClaim(t, out, false)
	var raced atomic.Bool
	files := disk.FS{Fault: func(op, _ string) error {
		if op == "lock" && !raced.Swap(true) {
			ending.Release()
			mustClaim(t, out, false)
		}
		return nil
	}}
	_, err := claim(t, files, out, false, nil)
	mustMention(t, err, "another job")
}

func TestRacingClaimsNeverOverlap(t *testing.T) {
	t.Parallel()
	out := t.TempDir() + "/a/b/out"
	var holders atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 200 {
				target, err := claim(t, disk.FS{}, out, false, nil)
				if err != nil {
					if !strings.Contains(err.Error(), "another job") {
						t.Error(err)
					}
					continue
				}
				if n := holders.Add(1); n != 1 || !exists(filepath.Dir(out)+"/.out.mrt-lock") {
					t.Errorf("%d jobs hold the claim, or its lock file is gone", n)
				}
				holders.Add(-1)
				target.Release()
			}
		})
	}
	group.Wait()
}

func TestReleaseRemovesOnlyTheEmptyParentsItMade(t *testing.T) {
	t.Parallel()
	root := plantTree(t, t.TempDir(), fileTree{"kept/": ""})
	mustClaim(t, root+"/kept/a/b/out", false).Release()
	expectTree(t, root, fileTree{"kept/": ""})

	target := mustClaim(t, root+"/kept/a/b/out", false)
	plantTree(t, root, fileTree{"kept/a/notes": "mine"})
	target.Release()
	expectTree(t, root, fileTree{"kept/a/notes": "mine"})
}

func TestClaimNeverAdvisesRemovingAPipe(t *testing.T) {
	t.Parallel()
	root := plantTree(t, t.TempDir(), fileTree{"out": "-> pipe"})
	mustSucceed(t, syscall.Mkfifo(root+"/pipe", 0o600))
	for _, overwrite := range []bool{false, true} {
		if _, err := claim(t, disk.FS{}, root+"/out", overwrite, nil); err == nil || !strings.Contains(err.Error(), `set output.path = "-"`) {
			t.Errorf("error = %v", err)
		}
	}
}

func claim(t *testing.T, files disk.FS, path string, overwrite bool, protected iter.Seq[string]) (*Target, error) {
	return Claim(t.Context(), files, path, Options{Mode: map[bool]Mode{true: ReplaceAll}[overwrite], Protected: protected})
}
