package output

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

func layoutOf(template string) FolderLayout {
	return NewLayout(desc.OutputStyle{Folder: template, Named: []string{"rejects"}}, spec.Output{})
}

func TestFolderNames(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ template, key, want string }{
		{"day={key}", "2026-03-01", "day=2026-03-01"},
		{"{2}/{1}/k={3}", "a\tb", "b/a/k="},
		{"{key}", "..", "%2E."},
		{"{key}", "_x", "%5Fx"},
		{"{key}", "rejects", "%72ejects"},
		{"k={key}", "a/b=\x00é\xff%", "k=a%2Fb%3D%00é%FF%25"},
		{"k={key}", `"#'*:?\{}[]^ +`, "k=%22%23%27%2A%3A%3F%5C%7B}%5B%5D%5E +"},
		{"k={key}", "Null", "k=Nul%6C"},
		{"k={key}", names.NullFolder, "k=__HIVE_DEFAULT_PARTITION_%5F"},
		{"t:{1}", "09:30", "t:09%3A30"},
	} {
		got, err := layoutOf(c.template).Router("").Folder([]byte(c.key))
		if string(got) != c.want || err != nil {
			t.Errorf("%s of %q is %q (%v), want %q", c.template, c.key, got, err, c.want)
		}
	}
}

func TestNoKeyIsCutShort(t *testing.T) {
	t.Parallel()
	r := layoutOf("k={key}").Router("")
	_, err := r.Folder([]byte(strings.Repeat("x", names.LongestFolder-2)))
	mustSucceed(t, err)
	_, err = r.Folder([]byte(strings.Repeat(":", 85)))
	mustMention(t, err, "257 bytes", "takes 255")
}

func TestEachKeyHasAFolderOfItsOwn(t *testing.T) {
	t.Parallel()
	pieces := []string{"", ".", "/", "_", "%", "2E", "%2E", "empty", "null", ":", "\x00", "\xc3", "\xa9", "{key}", "rejects", names.NullFolder}
	for _, prefix := range []string{"", "k="} {
		layout := layoutOf(prefix + "{key}")
		r, owners := layout.Router(""), map[string]string{"rejects": "a named output"}
		for i := range len(pieces) * len(pieces) * len(pieces) {
			key := pieces[i%len(pieces)] + pieces[i/len(pieces)%len(pieces)] + pieces[i/len(pieces)/len(pieces)]
			name, err := r.Folder([]byte(key))
			folder := string(name)
			if err != nil || !filepath.IsLocal(folder) || strings.ContainsAny(folder, "/\x00") || strings.ContainsAny(folder[:1], "._") || layout.Respell(folder) != folder {
				t.Fatalf("key %q has the folder %q (%v), which is respelt %q", key, folder, err, layout.Respell(folder))
			}
			if value, _ := names.FolderValue(folder[len(prefix):]); value != key {
				t.Fatalf("key %q is read back from %q as %q", key, folder, value)
			}
			if owner, taken := owners[folder]; taken && owner != key {
				t.Fatalf("%q and %q share %q", owner, key, folder)
			}
			owners[folder] = key
		}
	}
}

func TestTodaysSpellingStaysWherePlaceholdersTouch(t *testing.T) {
	t.Parallel()
	for _, template := range []string{"k={1}{2}", "{1}{2}", "{1}:{2}"} {
		for _, key := range []string{"x\t9:", "q\t50%", "\tabc", "a\t", "\t"} {
			folder, err := layoutOf(template).Router("").Folder([]byte(key))
			if respelt := layoutOf(template).Respell(string(folder)); err != nil || respelt != string(folder) {
				t.Errorf("%s of %q is %q (%v), and is respelt %q", template, key, folder, err, respelt)
			}
		}
	}
}

func TestFormerSpellingsAreKnown(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 220)
	hashed := func(name string) string { return fmt.Sprintf("%s%%~%.16x", name[:166], sha256.Sum256([]byte(name))) }
	layout := layoutOf("t:{1}-{2}")
	for former, today := range map[string]string{
		"t:09:30-null":                  "t:09%3A30-nul%6C",
		"t:a%2Fb-%empty":                "t:a%2Fb-",
		hashed("t:" + long + "-?"):      "t:" + long + "-%3F",
		hashed("t:" + long + "-%empty"): "t:" + long + "-",
	} {
		if got := layout.successors(map[string]bool{today: true, "t:a-b": true})(former); got != today {
			t.Errorf("%q is replaced by %q, want %q", former, got, today)
		}
	}
}
