package code

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestReach(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"app/map.py": "import sibling, pkg.inner\nopen('@/data.txt')", "app/sibling.py": "import deeper", "app/deeper.py": "", "app/unused.py": "",
		"app/pkg/inner.py": "", "lib/h.py": "", "lib/notes.txt": "x", "lib/out/part-r-00000": "x", "data.txt": "x", "log": "x",
		"bin/tool": "#!/bin/sh\n. \"@/my lib/common.sh\"", "my lib/common.sh": "", "insert.py": "sys.path.insert(0, '@/lib')\nimport h",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		mode := map[bool]os.FileMode{true: 0o755, false: 0o644}[name == "bin/tool"]
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "@", dir)), mode); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ arg, script, modulePath, want string }{
		{arg: "python3 @/app/map.py", want: "app/deeper.py,app/map.py,app/pkg,app/sibling.py"},
		{arg: "cut -f1 | tool", want: "bin/tool,my lib/common.sh"},
		{arg: "grep --file=$HOME/data.txt >> @/log", want: "data.txt"},
		{arg: "~/bin/tool", want: "bin/tool,my lib/common.sh"},
		{arg: "cat", modulePath: "relative:@/lib", want: "lib/h.py"},
		{arg: "python3", script: "insert.py", want: "lib/h.py"},
	} {
		env := map[string]string{"HOME": dir, "PATH": dir + "/bin", "PYTHONPATH": strings.ReplaceAll(c.modulePath, "@", dir)}
		found := Reach([]string{strings.ReplaceAll(c.arg, "@", dir)}, []string{filepath.Join(dir, c.script)}, func(name string) string { return env[name] })
		if got := strings.ReplaceAll(strings.Join(slices.Sorted(maps.Keys(found)), ","), dir+"/", ""); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
