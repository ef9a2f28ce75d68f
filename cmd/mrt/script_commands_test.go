package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

// patience is how long a script waits for anything. It is far more than a loaded machine needs.
const patience = 2 * time.Minute

var scriptCommands = map[string]func(*testscript.TestScript, bool, []string){
	"status":   command("N PROGRAM [ARG...]", 2, runForStatus),
	"start":    command("NAME PROGRAM [ARG...]", 2, startBackground),
	"signal":   command("NAME INT|TERM|KILL|...", 2, signalBackground),
	"finish":   command("NAME STATUS", 2, finishBackground),
	"await":    command("exists GLOB | grep PATTERN FILE | stdout PATTERN PROGRAM [ARG...] | gone PIDFILE", 2, await),
	"gomodule": command("DIR", 1, writeGoModule),
	"repeat":   command("FILE COUNT TEXT [COUNT TEXT...]", 3, writeRepeated),
	"parquet":  command("FILE JSONL", 2, writeParquet),
	"guide":    command("MARKDOWN [HEADING...]", 1, followGuide),
}

func command(usage string, leastArgs int, run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated || len(args) < leastArgs {
			ts.Fatalf("this command cannot be negated, and takes %s", usage)
		}
		run(ts, args)
	}
}

// runForStatus is exec that demands one exit status.
func runForStatus(ts *testscript.TestScript, args []string) {
	checkStatus(ts, ts.Exec(args[1], args[2:]...), args[0])
}

// checkStatus takes a death by signal for 128 plus its number, as a shell does.
func checkStatus(ts *testscript.TestScript, err error, want string) {
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
		if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
			got = 128 + int(status.Signal())
		}
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != want {
		ts.Fatalf("exit status %d, want %s", got, want)
	}
}

type backgroundKey struct{}

// A background is a program that runs while its script goes on. Unlike one of "exec &", it prints
// to files that await can watch, NAME.stdout and NAME.stderr, and its exact status is checked.
type background struct {
	cmd   *exec.Cmd
	ended chan struct{}
	err   error
}

func backgrounds(ts *testscript.TestScript) map[string]*background {
	return ts.Value(backgroundKey{}).(map[string]*background)
}

func startBackground(ts *testscript.TestScript, args []string) {
	// Testscript shows its environment to programs only.
	ts.Check(ts.Exec("env"))
	b := &background{cmd: exec.Command("env", args[1:]...), ended: make(chan struct{})}
	b.cmd.Dir, b.cmd.Env = ts.MkAbs("."), strings.Split(strings.TrimSpace(ts.ReadFile("stdout")), "\n")
	create := func(suffix string) *os.File {
		f, err := os.Create(filepath.Join(ts.Getenv("WORK"), args[0]+suffix))
		ts.Check(err)
		ts.Defer(func() { _ = f.Close() })
		return f
	}
	b.cmd.Stdout, b.cmd.Stderr = create(".stdout"), create(".stderr")
	ts.Check(b.cmd.Start())
	go func() {
		b.err = b.cmd.Wait()
		close(b.ended)
	}()
	ts.Defer(func() {
		_ = b.cmd.Process.Kill()
		<-b.ended
	})
	backgrounds(ts)[args[0]] = b
}

func started(ts *testscript.TestScript, name string) *background {
	b := backgrounds(ts)[name]
	if b == nil {
		ts.Fatalf("nothing was started as %s", name)
	}
	return b
}

func signalBackground(ts *testscript.TestScript, args []string) {
	signal := unix.SignalNum("SIG" + args[1])
	if signal == 0 {
		ts.Fatalf("unknown signal %s", args[1])
	}
	ts.Check(started(ts, args[0]).cmd.Process.Signal(signal))
}

// finishBackground waits for a started program, whose output becomes the script's stdout and stderr.
func finishBackground(ts *testscript.TestScript, args []string) {
	b := started(ts, args[0])
	select {
	case <-b.ended:
	case <-time.After(patience):
		logBackgrounds(ts)
		ts.Fatalf("%s still runs after %v", args[0], patience)
	}
	files := filepath.Join(ts.Getenv("WORK"), args[0])
	fmt.Fprint(ts.Stdout(), ts.ReadFile(files+".stdout"))
	fmt.Fprint(ts.Stderr(), ts.ReadFile(files+".stderr"))
	checkStatus(ts, b.err, args[1])
}

// logBackgrounds shows what each started program has said, which is the clue when a wait runs out.
func logBackgrounds(ts *testscript.TestScript) {
	for name := range backgrounds(ts) {
		ts.Logf("[%s.stderr]\n%s", name, ts.ReadFile(filepath.Join(ts.Getenv("WORK"), name+".stderr")))
	}
}

// await polls until a condition holds.
func await(ts *testscript.TestScript, args []string) {
	holds := condition(ts, args[0], args[1:])
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			logBackgrounds(ts)
			ts.Fatalf("not so after %v", patience)
		}
	}
}

func condition(ts *testscript.TestScript, kind string, args []string) func() bool {
	matches := func(text string) bool {
		found, err := regexp.MatchString("(?m)"+args[0], text)
		ts.Check(err)
		return found
	}
	switch {
	case kind == "exists":
		return func() bool {
			found, err := filepath.Glob(ts.MkAbs(args[0]))
			ts.Check(err)
			return len(found) > 0
		}
	case kind == "grep" && len(args) == 2:
		return func() bool {
			text, err := os.ReadFile(ts.MkAbs(args[1]))
			return err == nil && matches(string(text))
		}
	case kind == "stdout" && len(args) >= 2:
		return func() bool {
			_ = ts.Exec(args[1], args[2:]...) // it may fail until the condition holds
			return matches(ts.ReadFile("stdout"))
		}
	case kind == "gone":
		pid, err := strconv.Atoi(strings.TrimSpace(ts.ReadFile(args[0])))
		ts.Check(err)
		return func() bool {
			// In a container, nobody may reap an orphan.
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z "))
		}
	}
	ts.Fatalf("cannot await %s %q", kind, args)
	return nil
}

// writeGoModule makes a directory a module whose packages build against this checkout's SDK.
func writeGoModule(ts *testscript.TestScript, args []string) {
	const module = "github.com/mrt/mrt"
	repo, dir := ts.Getenv("REPO"), ts.MkAbs(args[0])
	mod := strings.Replace(ts.ReadFile(filepath.Join(repo, "go.mod")), "module "+module, "module example.test/job", 1)
	mod += fmt.Sprintf("\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", module, repo)
	ts.Check(os.MkdirAll(dir, 0o777))
	ts.Check(os.WriteFile(filepath.Join(dir, "go.mod"), []byte(mod), 0o666))
	ts.Check(os.WriteFile(filepath.Join(dir, "go.sum"), []byte(ts.ReadFile(filepath.Join(repo, "go.sum"))), 0o666))
}

// writeRepeated appends each text so many times to a file. The texts and the file's name may have Go's escapes.
func writeRepeated(ts *testscript.TestScript, args []string) {
	unescape := func(text string) string {
		text, err := strconv.Unquote(`"` + text + `"`)
		ts.Check(err)
		return text
	}
	f, err := os.OpenFile(ts.MkAbs(unescape(args[0])), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	ts.Check(err)
	defer func() { ts.Check(f.Close()) }()
	for pairs := args[1:]; len(pairs) > 0; pairs = pairs[2:] {
		count, err := strconv.Atoi(pairs[0])
		ts.Check(err)
		_, err = f.WriteString(strings.Repeat(unescape(pairs[1]), count))
		ts.Check(err)
	}
}

// writeParquet writes sales, with a row group for each.
func writeParquet(ts *testscript.TestScript, args []string) {
	type sale struct {
		Shop  *string `parquet:"shop"`
		Item  []byte  `parquet:"item"`
		Cents int32   `parquet:"cents"`
	}
	var sales []sale
	for line := range strings.Lines(ts.ReadFile(args[1])) {
		var s struct {
			sale
			Item string
		}
		ts.Check(json.Unmarshal([]byte(line), &s))
		sales = append(sales, sale{s.Shop, []byte(s.Item), s.Cents})
	}
	ts.Check(parquet.WriteFile(ts.MkAbs(args[0]), sales, parquet.MaxRowsPerRowGroup(1), parquet.SkipPageBounds("item"), parquet.SkipPageStatistics("item")))
}
