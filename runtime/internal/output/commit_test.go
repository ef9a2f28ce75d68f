package output

import (
	"context"
	"errors"
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/disk"
)

func oldOutputAt(dir string) fileTree {
	return fileTree{dir + "/_SUCCESS": "", dir + "/part-0": "old", dir + "/part-9": "old"}
}

func newOutputAt(dir string) fileTree {
	return fileTree{dir + "/_SUCCESS": "", dir + "/_manifest.json": "{}", dir + "/part-0": "zero", dir + "/a/b/part-1": "one"}
}

func partOf(from, name string) Part { return Part{NewFile: blob.NewFile{From: from, Name: name}} }

func noManifest(ReplacementPlan) []byte { return nil }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func commitNewOutput(t *testing.T, target *Target) error {
	work := plantTree(t, t.TempDir(), fileTree{"0": "zero", "1": "one"})
	parts := []Part{partOf(work+"/0", "part-0"), {NewFile: blob.NewFile{From: work + "/1", Name: "a/b/part-1", Copy: true}}}
	return target.Commit(t.Context(), parts, func(ReplacementPlan) []byte { return []byte("{}") })
}

func TestCommitUnderLongNames(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	name := "new/" + strings.Repeat("é", 127)
	first, second := mustClaim(t, root+"/"+name+"1", false), mustClaim(t, root+"/"+name+"2", false)
	mustSucceed(t, commitNewOutput(t, first))
	first.Release()
	second.Release()
	expectTree(t, root, newOutputAt(name+"1"))
}

func TestCommitLinksOnlyWhatIsSafeToShare(t *testing.T) {
	t.Parallel()
	root := plantTree(t, t.TempDir(), fileTree{"plain": "p", "cached": "c", "shared": "s", "far": strings.Repeat("f", copyChunk+1)})
	mustSucceed(t, os.Link(root+"/shared", root+"/elsewhere"))
	files := disk.FS{Fault: func(op, path string) error {
		if op == "link" && path == root+"/far" {
			return syscall.EXDEV
		}
		return nil
	}}
	want := readTree(t, root)
	delete(want, "elsewhere")
	var parts []Part
	sources := map[string]os.FileInfo{}
	for name := range want {
		info, err := os.Stat(root + "/" + name)
		mustSucceed(t, err)
		sources[name] = info
		parts = append(parts, Part{NewFile: blob.NewFile{From: root + "/" + name, Name: name, Copy: name == "cached"}})
	}
	mustSucceed(t, mustClaimOn(t, files, root+"/out", false).Commit(t.Context(), parts, noManifest))
	want[blob.SuccessName] = ""
	expectTree(t, root+"/out", want)
	for _, part := range parts {
		placed, err := os.Stat(root + "/out/" + part.Name)
		mustSucceed(t, err)
		if linked := os.SameFile(sources[part.Name], placed); linked != (part.Name == "plain") || linked == exists(part.From) {
			t.Errorf("%s: linked = %v, and its source is left = %v", part.Name, linked, exists(part.From))
		}
	}
}

func TestAFailedCommitGivesItsPartsBack(t *testing.T) {
	t.Parallel()
	root := plantTree(t, t.TempDir(), fileTree{"source": "s"})
	target := mustClaim(t, root+"/out", false)
	plantTree(t, root, fileTree{"out/late": ""})
	mustMention(t, target.Commit(t.Context(), []Part{partOf(root+"/source", "part-0")}, noManifest), root+"/out")
	target.Release()
	expectTree(t, root, fileTree{"source": "s", "out/late": ""})
}

func TestCommitRefusesBadParts(t *testing.T) {
	t.Parallel()
	work := plantTree(t, t.TempDir(), fileTree{"0": "zero"})
	root := t.TempDir()
	for _, part := range []Part{
		partOf(work+"/0", "../part-1"),
		partOf(work+"/0", blob.SuccessName),
		partOf(work+"/0", "part-0"),
		partOf(work+"/missing", "part-1"),
	} {
		target := mustClaim(t, root+"/out", false)
		mustMention(t, target.Commit(t.Context(), []Part{partOf(work+"/0", "part-0"), part}, noManifest), root+"/out")
		target.Release()
		expectTree(t, root, fileTree{})
	}
}

func TestCommitStopsWhenCancelled(t *testing.T) {
	t.Parallel()
	root := plantTree(t, t.TempDir(), oldOutputAt("out"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	target := mustClaim(t, root+"/out", true)
	if err := target.Commit(ctx, []Part{}, noManifest); !errors.Is(err, context.Canceled) {
		t.Fatalf("error = %v, want cancellation", err)
	}
	target.Release()
	expectTree(t, root, oldOutputAt("out"))
}

func TestCommitNeverReplacesALateArrival(t *testing.T) {
	t.Parallel()
	for _, firstRename := range []error{nil, syscall.EINVAL} {
		root := t.TempDir()
		files := disk.FS{Fault: func(op, path string) error {
			if op == "rename" && strings.HasSuffix(path, "staging") && os.Mkdir(root+"/out", 0o777) == nil {
				return firstRename
			}
			return nil
		}}
		target := mustClaimOn(t, files, root+"/out", false)
		err := commitNewOutput(t, target)
		mustMention(t, err, "while the job ran")
		target.Release()
		expectTree(t, root, fileTree{"out/": ""})
	}
}

func TestCommitChecksTheOldOutputAgain(t *testing.T) {
	t.Parallel()
	root := plantTree(t, t.TempDir(), fileTree{"out/_SUCCESS": ""})
	target := mustClaim(t, root+"/out", true)
	plantTree(t, root, fileTree{"out/notes": "mine"})
	mustMention(t, commitNewOutput(t, target), `"notes"`)
	target.Release()
	expectTree(t, root, fileTree{"out/_SUCCESS": "", "out/notes": "mine"})
}

func TestOverwriteFollowsALinkEvenAfterACrash(t *testing.T) {
	t.Parallel()
	interrupted := oldOutputAt(".real.mrt-old")
	interrupted[".real.mrt-staging/"] = ""
	for _, before := range []fileTree{oldOutputAt("real"), interrupted} {
		before["out"] = "-> real"
		root := plantTree(t, t.TempDir(), before)
		target := mustClaim(t, root+"/out", true)
		mustSucceed(t, commitNewOutput(t, target))
		target.Release()
		want := newOutputAt("real")
		want["out"] = "-> real"
		expectTree(t, root, want)
	}
}

func TestRecoveryNeverRevivesAHalfDeletedOutput(t *testing.T) {
	t.Parallel()
	root := plantTree(t, t.TempDir(), fileTree{".out.mrt-old/_SUCCESS": "", ".out.mrt-lock": ""})
	mustClaim(t, root+"/out", false).Release()
	expectTree(t, root, fileTree{})
}

func TestRecoveryKeepsAnOldOutputWhosePlaceIsTaken(t *testing.T) {
	t.Parallel()
	tree := fileTree{".out.mrt-old/part-0": "old", ".out.mrt-staging/part-0": "new", "out/": ""}
	root := plantTree(t, t.TempDir(), tree)
	_, err := claim(t, disk.FS{}, root+"/out", true, nil)
	mustMention(t, err, "kept in", ".out.mrt-old")
	expectTree(t, root, tree)
}

// A lasting fault stops all cleanup, so it also leaves what a crash at that operation would.
func TestCommitSurvivesAFaultAtEveryStep(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"fresh", "exchange", "two renames"} {
		atEveryOperation(t, route != "two renames", func(t *testing.T, files disk.FS, killed bool) error { return commitWithFault(t, route, files, killed) })
	}
}

func commitWithFault(t *testing.T, route string, files disk.FS, lasting bool) error {
	want := fileTree{}
	if route != "fresh" {
		want = oldOutputAt("out")
	}
	root := plantTree(t, t.TempDir(), want)
	target, err := claim(t, files, root+"/out", route != "fresh", nil)
	if err == nil {
		err = commitNewOutput(t, target)
		target.Release()
	}
	if err == nil {
		want = newOutputAt("out")
	}

	visible := readTree(t, root)
	if err == nil || lasting {
		maps.DeleteFunc(visible, func(name, _ string) bool { return strings.HasPrefix(name, ".") })
	}
	betweenRenames := lasting && err != nil && strings.Contains(err.Error(), "kept in") && len(visible) == 0
	if !betweenRenames && !maps.Equal(visible, want) {
		t.Fatalf("after error %v: files = %q, want %q", err, visible, want)
	}

	next, claimErr := claim(t, disk.FS{}, root+"/out", false, nil)
	if len(want) == 0 {
		mustSucceed(t, claimErr)
		next.Release()
	} else {
		mustMention(t, claimErr, "already exists")
	}
	expectTree(t, root, want)
	return err
}

func TestAPartThatIsReusedDuringTheCommitIsCopied(t *testing.T) {
	t.Parallel()
	root := plantTree(t, t.TempDir(), fileTree{"source": "s"})
	files := disk.FS{Fault: func(op, path string) error {
		if op == "remove" && path == root+"/source" {
			return os.Link(path, root+"/reused")
		}
		return nil
	}}
	mustSucceed(t, mustClaimOn(t, files, root+"/out", false).Commit(t.Context(), []Part{partOf(root+"/source", "part-0")}, noManifest))
	plantTree(t, root, fileTree{"reused": "edited"})
	expectTree(t, root+"/out", fileTree{blob.SuccessName: "", "part-0": "s"})
}
