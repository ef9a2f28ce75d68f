package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/mrt/mrt/runtime/job"
	"github.com/mrt/mrt/runtime/spec"
)

// detachedFlag is the hidden flag of the process that --detach starts.
const detachedFlag = "in-background"

// detach runs this command again in a session of its own, and stays until that has accepted or refused the job.
func detach(ctx context.Context, s *spec.Spec) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	at := slices.Index(os.Args, "submit") + 1
	cmd := exec.Command(self, slices.Concat(os.Args[1:at], []string{"--" + detachedFlag}, os.Args[at:])...)
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setsid: true}
	for _, stage := range s.Stages {
		if slices.ContainsFunc(stage.Inputs, func(in spec.Input) bool { return slices.Contains(in.Paths, spec.StandardStream) }) {
			cmd.Stdin = os.Stdin
		}
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(os.Interrupt) })()
	// The child prints to stdout only if the job was accepted.
	if printed, err := io.Copy(os.Stdout, stdout); printed > 0 || err != nil {
		return err
	}
	if exit, ok := errors.AsType[*exec.ExitError](cmd.Wait()); ok && exit.Exited() {
		return exitStatus(exit.ExitCode())
	}
	return errors.New("the job's driver died as it started")
}

// releaseParent prints the job's id or manifest for the command that started this one, and then closes the streams that the command waits on.
func releaseParent(j *job.Job, asJSON bool) error {
	null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if asJSON {
		_, _ = os.Stdout.Write(j.Status().JSON())
	} else {
		fmt.Println(j.ID())
	}
	return errors.Join(unix.Dup2(int(null.Fd()), 2), unix.Dup2(int(null.Fd()), 1), null.Close())
}
