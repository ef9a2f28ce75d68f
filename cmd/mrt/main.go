// Mrt runs MapReduce jobs written in Go.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

// An exitStatus ends the command with that status, and prints nothing more. Any other error means that the command was refused.
type exitStatus int

const (
	exitFailed      exitStatus = 1
	exitRefused     exitStatus = 2
	exitNeedsFix    exitStatus = 3
	exitInterrupted exitStatus = 130
)

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	// The budget leaves little room for garbage, and the host's heap is small and quick to scan.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := rootCommand().ExecuteContext(ctx)
	status, said := errors.AsType[exitStatus](err)
	switch {
	case err == nil || said:
	case ctx.Err() != nil:
		say("interrupted")
		status = exitInterrupted
	default:
		say(err.Error())
		status = exitRefused
	}
	stop()
	os.Exit(int(status))
}

func say(message string) { fmt.Fprintln(os.Stderr, signed(job.Printable(message))) }

// signed starts a message with the program that it is about.
func signed(message string) string {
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
		submitCommand(), planCommand(), newCommand(), statusCommand(), reportCommand(), logsCommand(), killCommand(),
		swapCommand(), replayCommand(), cleanCommand(), streamingCommand(), versionCommand(), workerCommand(),
	)
	addHelpAndCompletion(root)
	return root
}

const setUsage = "override a setting of the spec, as `a.b=v`"

// onSpec makes c a command that takes SPEC and --set.
func onSpec(c *cobra.Command, run func(context.Context, *spec.Spec) error) *cobra.Command {
	sets := c.Flags().StringArray("set", nil, setUsage)
	c.Use += " [SPEC]"
	c.Args = cobra.MaximumNArgs(1)
	c.ValidArgsFunction = cobra.FixedCompletions([]string{"toml"}, cobra.ShellCompDirectiveFilterFileExt)
	c.RunE = func(c *cobra.Command, args []string) error {
		s, err := spec.Load(append(args, "job.toml")[0], *sets...)
		if _, missing := os.Stat("job.toml"); missing != nil && len(args) == 0 && c.Flags().Changed(idFlag) {
			s, err = &spec.Spec{Runtime: spec.Runtime{WorkDir: ".mrt"}}, nil // an id needs only the work directory
		}
		if err != nil {
			return err
		}
		return run(c.Context(), s)
	}
	return c
}
