package opened

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// plant returns a folder that holds some files, and the scope of a spec in its folder "job".
func plant(t testing.TB, files map[string]string) (root string, scope desc.FileScope) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		write(t, filepath.Join(root, name), text)
	}
	return root, desc.FileScope{Folders: []string{root + "/job"}, Home: root + "/home", Own: []string{root + "/job/work"}, Ignore: []string{"*.cache", "state/d{a..c}"}}
}

func write(t testing.TB, path, text string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o777); err != nil {
		t.Fatal(err)
	}
}

// run returns what a shell script opens under root.
func run(t testing.TB, root string, scope desc.FileScope, script string) FilesRead {
	if !CanTrace() && (runtime.GOOS != "linux" || os.Getenv("CI") == "") {
		t.Skip("this machine does not tell which files a process opens")
	}
	cmd, log := exec.Command("sh", "-c", script), NewLog(&scope)
	cmd.Dir = scope.Folders[0]
	if err := log.Start(cmd); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	var r FilesRead
	log.AddTo(&r, []string{root + "/job/input"})
	maps.DeleteFunc(r.Files, func(path string, _ desc.Key) bool { return !strings.HasPrefix(path, root) })
	return r
}

func namesOf(root string, paths []string) string {
	return strings.ReplaceAll(strings.Join(slices.Sorted(slices.Values(paths)), " "), root+"/", "")
}

func TestWhatIsRecorded(t *testing.T) {
	for script, want := range map[string]string{
		"cat rates.json input work/side":            "job/rates.json",
		"cd tables && sh -c 'cat ../../lib/h.sh a'": "job/tables/a lib/h.sh",
		"../lib/h.sh": "lib/h.sh",
		"cp /bin/cat ../lib/tool; ../lib/tool input": "",
		"cat absent.json || true":                    "job/absent.json",
		"cat tables/*":                               "job/tables/* job/tables/a job/tables/b.csv",
		"cat *.json":                                 "job/* job/rates.json",
		"echo x >tables/own.tmp; cat tables/*.csv ../home/.local/share/t; true": "home/.local/share/t job/tables/*.csv job/tables/b.csv",
		"[ -f absent ] || [ -f ../absent ] || [ -f rates.json ]":                "job/absent",
		"[ -d made ] || mkdir made":                                             "",
		"ln -s rates.json cur; readlink cur":                                    "job/cur->",
		"cat made; echo 1 >new; mv new made; cat made; rm made":                 "",
		"echo x >>cron.log; cat cron.log":                                       "",
		"cat made || { echo x >new; mv new made; }":                             "",
		"exec 3<>rates.json":                                                    "job/rates.json",
		"echo x 1<>made":                                                        "",
		"cat a.cache state/db ../home/.aws/key .env":                            "job/.env",
		"cat ../lib/__pycache__/m.cpython-312.pyc":                              "lib/m.py",
		"ls ../site-packages; cat ../site-packages/p/*":                         "site-packages/*",
	} {
		root, scope := plant(t, map[string]string{
			"job/rates.json": "{}", "job/input": "", "job/work/side": "", "job/tables/a": "", "job/tables/b.csv": "", "job/cron.log": "", "job/a.cache": "", "job/state/db": "", "job/.env": "",
			"lib/h.sh": "#!/bin/sh\n", "lib/m.py": "", "lib/__pycache__/m.cpython-312.pyc": "", "home/.aws/key": "", "site-packages/p/a.py": "",
		})
		if got := namesOf(root, slices.Collect(maps.Keys(run(t, root, scope, script).Files))); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestPythonsImportsAreNoListingOfTheCodes(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	for code, want := range map[string]string{"import m; open('a.csv')": "job/*.py", "import m, glob; glob.glob('*.csv')": "job/*"} {
		root, scope := plant(t, map[string]string{"job/m.py": "", "job/a.csv": ""})
		listings := slices.DeleteFunc(slices.Collect(maps.Keys(run(t, root, scope, fmt.Sprintf("python3 -c %q", code)).Files)), func(path string) bool { return !strings.Contains(path, "*") })
		if got := namesOf(root, listings); got != want {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}

func TestWhatCountsAsAChange(t *testing.T) {
	program, err := os.ReadFile("/bin/cat")
	if err != nil {
		t.Fatal(err)
	}
	for change, want := range map[string]string{
		"touch rates.json; echo x >new.log; echo x >>notes.txt":                  "",
		"cp -p rates.json .old; echo '[]' >rates.json; touch -r .old rates.json": "job/linked job/rates.json",
		"echo x >>large":         "job/large",
		"echo x >absent":         "job/* job/absent",
		"rm tables/a":            "job/tables/* job/tables/a",
		"echo x >more.json":      "job/*",
		"echo x >>../bin/cat":    "bin/cat",
		"ln -sf tables/a linked": "job/linked",
	} {
		root, scope := plant(t, map[string]string{"job/rates.json": "{}\n", "job/large": strings.Repeat("x", hashedSize+1), "job/tables/a": "", "job/notes.txt": "", "bin/cat": string(program)})
		r := run(t, root, scope, "ln -s rates.json linked; ../bin/cat *.json large tables/* linked absent >/dev/null; true")
		edit := exec.Command("sh", "-c", change)
		edit.Dir = root + "/job"
		if err := edit.Run(); err != nil {
			t.Fatal(err)
		}
		if got := namesOf(root, (&Checker{Scope: Scope(scope)}).Changed(r.Files)); got != want {
			t.Errorf("%s: got %q, want %q", change, got, want)
		}
	}
}

func TestVeryManyFilesAreKnownByTheirFolder(t *testing.T) {
	files := map[string]string{}
	for i := range mostFiles + 10 {
		files[fmt.Sprintf("job/many/%05d", i)] = ""
	}
	root, scope := plant(t, files)
	r := run(t, root, scope, "cat many/*")
	write(t, fmt.Sprintf("%s/job/many/%05d", root, mostFiles+9), "x")
	if got := namesOf(root, (&Checker{Scope: Scope(scope)}).Changed(r.Files)); len(r.Files) > mostFiles+2 || got != "job/many/**" {
		t.Errorf("of %d stamps, these changed: %q", len(r.Files), got)
	}
}

func TestAModuleThatNamesTheTasksNumberIsNoted(t *testing.T) {
	root, scope := plant(t, map[string]string{"job/plain.sh": "", "job/numbered.sh": "n=$mapreduce_task_partition"})
	if run(t, root, scope, ". ./plain.sh").Numbered || !run(t, root, scope, ". ./numbered.sh").Numbered {
		t.Error("only the second names it")
	}
}

func TestWhatMayHaveBeenReadWithoutATrace(t *testing.T) {
	root, scope := plant(t, map[string]string{
		"job/rates.json": "", "job/tables/a": "", "job/.env": "", "job/input": "", "job/main.go": "", "job/cron.log": "", "job/cron.log.1": "",
		"job/out/_SUCCESS": "", "job/out/part-0": "", "job/.git/HEAD": "", "job/work/side": "", "job/a.cache": "",
	})
	all := Scope(scope).All(map[string]bool{root + "/job/input": true})
	if got, want := namesOf(root, slices.Collect(maps.Keys(all.Files))), "job/.env job/rates.json job/tables/a"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// BenchmarkOpen gives what tracing adds to each file that code opens.
func BenchmarkOpen(b *testing.B) {
	root, scope := plant(b, map[string]string{"job/a": ""})
	b.Run("traced", func(b *testing.B) { run(b, root, scope, loop(b.N, root)) })
	b.Run("plain", func(b *testing.B) {
		if err := exec.Command("sh", "-c", loop(b.N, root)).Run(); err != nil {
			b.Fatal(err)
		}
	})
}

func loop(times int, root string) string {
	return fmt.Sprintf("i=0; while [ $i -lt %d ]; do : <%s/job/a; i=$((i+1)); done", times, root)
}

func TestAFileThatIsChangedAndPutBackNeverMatches(t *testing.T) {
	// The script prints a line and then waits, while the test changes the file.
	for name, c := range map[string]struct {
		script  string
		replace bool
		between string
		changed bool
	}{
		"opened again":         {"cat rate; read x; cat rate; read x", true, "2", true},
		"held open":            {"exec 3<rate; echo; read x; cat <&3; read x", false, "2", true},
		"replaced by its like": {"cat rate; read x; cat rate; read x", true, "1", false},
	} {
		t.Run(name, func(t *testing.T) {
			root, scope := plant(t, map[string]string{"job/rate": "1\n"})
			run(t, root, scope, "true") // which skips the test where nothing is traced
			cmd, log, path := exec.Command("sh", "-c", c.script), NewLog(&scope), root+"/job/rate"
			cmd.Dir = scope.Folders[0]
			in, inErr := cmd.StdinPipe()
			out, outErr := cmd.StdoutPipe()
			if err := errors.Join(inErr, outErr, os.Chtimes(path, time.Time{}, time.Unix(1, 0)), log.Start(cmd)); err != nil {
				t.Fatal(err)
			}
			lines := bufio.NewScanner(out)
			for i, rate := range []string{c.between, "1"} {
				lines.Scan()
				written := path
				if c.replace {
					written = path + ".new"
					// The old file keeps a name, so that no new one gets its inode.
					if err := os.Link(path, fmt.Sprint(root, "/old", i)); err != nil {
						t.Fatal(err)
					}
				}
				write(t, written, rate+"\n")
				if err := os.Rename(written, path); err != nil {
					t.Fatal(err)
				}
				if _, err := fmt.Fprintln(in); err != nil {
					t.Fatal(err)
				}
			}
			if err := cmd.Wait(); err != nil {
				t.Fatal(err)
			}
			var r FilesRead
			log.AddTo(&r, nil)
			if got := slices.Contains((&Checker{Scope: Scope(scope)}).Changed(r.Files), path); got != c.changed {
				t.Errorf("changed = %v, want %v", got, c.changed)
			}
		})
	}
}

func TestFilesInMemoryCountButSharedMemoryDoesNot(t *testing.T) {
	scope := Scope{Folders: []string{"/home/ann/job"}}
	for path, want := range map[string]bool{"/dev/shm/ann/rates.csv": true, "/dev/shm/sem.mp-1": false, "/dev/pts/0": false} {
		if got := scope.counts(path); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}
