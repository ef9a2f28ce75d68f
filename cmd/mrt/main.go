// Mrt runs MapReduce jobs written in Go.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/BurntSushi/toml"
	"github.com/spf13/cobra"

	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/manifest"
	"github.com/mrt/mrt/runtime/spec"
)

// An exitStatus ends the command with that status, and prints nothing more. Any other error means that the command was refused.
type exitStatus int

const (
	exitFailed      exitStatus = 1
	exitRefused     exitStatus = 2
	exitNeedsFix    exitStatus = 3
	exitInterrupted exitStatus = 130
	exitBrokenPipe  exitStatus = 141
)

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	if os.Getenv("GOGC") == "" {
		tuneGC()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ran, err := rootCommand().ExecuteContextC(ctx)
	status, said := errors.AsType[exitStatus](err)
	switch {
	case err == nil || said:
	case ctx.Err() != nil:
		say("interrupted")
		status, err = exitInterrupted, &manifest.Error{Code: manifest.Interrupted, Err: errors.New("interrupted")}
	default:
		say(err.Error())
		status = exitRefused
	}
	if err != nil && !said && wantsJSON(os.Args[1:]) {
		if ran.Annotations[argsAccepted] == "" {
			err = manifest.BadUsage.Wrap(err)
		}
		_, _ = os.Stdout.Write(job.Refusal(nil, err).JSON())
	}
	stop()
	os.Exit(int(status))
}

// tuneGC makes collections frequent, since the memory budget leaves little room for garbage, and the host's heap is small and quick
// to scan. Only the first collection waits for a heap of 12 MB, so that a small job needs none.
func tuneGC() {
	const untilFirst, afterFirst = 300, 50
	debug.SetGCPercent(untilFirst)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, afterFirst)
}

// wantsJSON looks at the arguments themselves, since a bad flag stops the parsing of those after it.
func wantsJSON(args []string) bool {
	return slices.Contains(args, "--json") || slices.Contains(args, "--json=true")
}

// argsAccepted is the annotation of a command whose arguments have been accepted, so that a later error is not reported as bad usage.
const argsAccepted = "begun"

func say(message string) { fmt.Fprintln(os.Stderr, withPrefix(job.Printable(message))) }

// withPrefix starts a message with "mrt: ", unless it is about the go command and says so.
func withPrefix(message string) string {
	if strings.HasPrefix(message, "go: ") {
		return message
	}
	return "mrt: " + message
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "mrt",
		Short:         "Run MapReduce jobs written in Go",
		Example:       "  mrt new traffic\n  mrt submit traffic/job.toml",
		Version:       fullVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, c.CommandPath())
	})
	root.AddCommand(
		headCommand(), schemaCommand(), newCommand(), planCommand(), submitCommand(), streamingCommand(), statusCommand(), logsCommand(), reportCommand(),
		listCommand(), replayCommand(), swapCommand(), killCommand(), cleanCommand(), versionCommand(), workerCommand(),
	)
	addHelpAndCompletion(root)
	return root
}

const setUsage = "override a setting of the spec, written as `a.b=v`; may be repeated"

// onSpec makes c a command that takes SPEC and --set.
func onSpec(c *cobra.Command, run func(context.Context, *spec.Spec) error) *cobra.Command {
	sets := c.Flags().StringArray("set", nil, setUsage)
	c.Use += " [SPEC]"
	c.Args = cobra.MaximumNArgs(1)
	c.ValidArgsFunction = cobra.FixedCompletions([]string{"toml"}, cobra.ShellCompDirectiveFilterFileExt)
	c.RunE = func(c *cobra.Command, args []string) error {
		c.Annotations = map[string]string{argsAccepted: "yes"}
		path := append(args, "job.toml")[0]
		s, err := spec.Load(path, *sets...)
		switch _, absence := os.Stat(path); {
		case absence != nil && len(args) == 0 && c.Flags().Changed(idFlag):
			s, err = &spec.Spec{Runtime: spec.Runtime{WorkDir: ".mrt"}}, nil // an id needs only the work directory
		case errors.Is(absence, fs.ErrNotExist) && filepath.Base(path) == "job.toml":
			err = errNoSpec(c, path)
		}
		if err = manifest.BadSpec.Wrap(err); err == nil {
			return run(c.Context(), s)
		}
		if c.Name() == "submit" && !c.Flags().Changed("sample") {
			job.NoteRefusal(nearestSpec(path, *sets), err)
		}
		return err
	}
	return c
}

func errNoSpec(c *cobra.Command, path string) error {
	place := "here"
	if dir := filepath.Dir(path); dir != "." {
		place = "in " + dir
	}
	return fmt.Errorf(`there is no job.toml %s; start a job with "mrt new DIR", or name a spec, as in "%s DIR/job.toml"`, place, c.CommandPath())
}

// nearestSpec is for a spec that does not load. It returns just enough of it to find its earlier jobs: its path and its work directory.
func nearestSpec(path string, sets []string) *spec.Spec {
	s, err := spec.Load(path, slices.DeleteFunc(sets, func(set string) bool { return !strings.HasPrefix(set, "runtime.work_dir=") })...)
	if err == nil {
		return s
	}
	path, _ = filepath.Abs(path) // without it, no job is found
	s = &spec.Spec{Path: path}
	var own struct {
		Runtime struct {
			WorkDir string `toml:"work_dir"`
		}
	}
	_, _ = toml.DecodeFile(path, &own) // if this fails, the default is the best guess
	if s.Runtime.WorkDir = cmp.Or(own.Runtime.WorkDir, ".mrt"); !filepath.IsAbs(s.Runtime.WorkDir) {
		s.Runtime.WorkDir = filepath.Join(filepath.Dir(path), s.Runtime.WorkDir)
	}
	return s
}
