package disk_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// fileOperation matches the library's functions that open, read, list or change a file by its path.
var fileOperation = regexp.MustCompile(`^(os|syscall|unix|filepath|ioutil)\.(Open.*|Creat.*|ReadFile|ReadDir|WriteFile|TempFile|Mk(dir|fifo|nod).*|` +
	`Remove.*|Rmdir|Unlink.*|Rename.*|Link(at)?|Symlink.*|(Ch|Lch|Fch)(mod|own|times).*|Truncate|Walk(Dir)?|Glob|DirFS|CopyFS|Flock|L?(Set|set|remove)xattr)$`)

// allowed gives the reason for each package or file that may go round disk.
var allowed = map[string]string{
	"disk":                         "it makes the calls",
	"blob/request/roots.go":        "reads the system's certificates",
	"cluster/kubernetes/worker.go": "reads mrt and the system's libraries",
	"proc/memory.go":               "reads /proc",
	"proc/identity.go":             "reads /proc",
	"blob/temporary.go":            "copies an object among the system's temporary files",
	"explore/stdin.go":             "keeps the start of standard input among the system's temporary files",
	"proc/stray_linux.go":          "reads /proc",
	"plan/machine_linux.go":        "reads the cgroup's limits",
	"child/program.go":             "reads the first line of the user's program",
	"code/archive.go":              "reads the user's archives",
	"code/bundle.go":               "reads the user's side files, and unpacks them through an os.Root",
	"opened":                       "reads the files that user code opens, and /proc",
	"code/script.go":               "reads the user's scripts",
	"code/reload.go":               "lists the user's side files",
	"code/stamp.go":                "lists the user's source",
	"code/watch.go":                "lists the user's source",
	"control/socket.go":            "makes its socket private",
	"store/job.go":                 "makes the socket directory",
	"store/nodedir.go":             "makes a directory among the system's temporary files",
	"child/connect.go":             "removes a plugin's socket directory",
	"child/memory.go":              "makes shared memory, in the socket directory",
	"blob/local_mount.go":          "asks /proc which mount a directory is on",
	"blob/acl_linux.go":            "its callers wrap it in FS.Do",
	"blob/exchange_linux.go":       "its callers wrap it in FS.Do",
	"blob/exchange_darwin.go":      "its callers wrap it in FS.Do",
}

func TestFileOperationsGoThroughDisk(t *testing.T) {
	t.Parallel()
	positions, used := token.NewFileSet(), map[string]bool{}
	err := filepath.WalkDir("..", func(file string, _ fs.DirEntry, err error) error {
		name := strings.TrimPrefix(file, "../")
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := parser.ParseFile(positions, file, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, call := range directCalls(source) {
			used[name], used[path.Dir(name)] = true, true
			if allowed[name] == "" && allowed[path.Dir(name)] == "" {
				t.Errorf("%s: %s.%s goes round disk: use a disk.FS, or give the reason in this test", positions.Position(call.Pos()), call.X, call.Sel)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for name := range allowed {
		if !used[name] {
			t.Errorf("%s no longer goes round disk: take it off the list", name)
		}
	}
}

// directCalls returns a file's uses of file operations, except those in the arguments of FS.Do.
func directCalls(source *ast.File) (calls []*ast.SelectorExpr) {
	ast.Inspect(source, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			method, ok := node.Fun.(*ast.SelectorExpr)
			return !ok || method.Sel.Name != "Do" || len(node.Args) != 3
		case *ast.SelectorExpr:
			if pkg, ok := node.X.(*ast.Ident); ok && fileOperation.MatchString(pkg.Name+"."+node.Sel.Name) {
				calls = append(calls, node)
			}
		}
		return true
	})
	return calls
}
