package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
	"unsafe"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

// A fault is what a role does wrong, and when. Its files are in the spec's directory.
type fault struct {
	Do   string `toml:"do"`   // a case of misbehave
	In   string `toml:"in"`   // a role, alone or with ".setup" or ".cleanup"
	On   string `toml:"on"`   // the word or key; any, if empty
	Once bool   `toml:"once"` // only if the file "struck" is not there yet

	role string
	task *sdk.Task
}

func init() {
	if do := os.Getenv("DO_IN_INIT"); do != "" {
		_ = misbehave(do, nil, nil)
	}
}

func (f *fault) Setup(t *sdk.Task) error {
	f.task = t
	if err := t.Params(f); err != nil {
		return err
	}
	return f.strike(f.role+".setup", nil)
}

func (f *fault) Cleanup(*sdk.Task) error { return f.strike(f.role+".cleanup", nil) }

func (f *fault) onCall(key []byte) error {
	if f.On != "" && f.On != string(key) {
		return nil
	}
	return f.strike(f.role, key)
}

func (f *fault) strike(place string, key []byte) error {
	if f.In != place || f.Once && os.Mkdir("struck", 0o777) != nil {
		return nil
	}
	return misbehave(f.Do, f.task, key)
}

func misbehave(do string, t *sdk.Task, key []byte) error {
	fmt.Fprintf(os.Stderr, "process %d is about to %s\n", os.Getpid(), do)
	switch do {
	case "fail":
		return errors.New("out of cheese")
	case "panic":
		panic("out of cheese")
	case "panic-aside":
		go func() { panic("out of cheese") }()
		time.Sleep(time.Hour)
	case "exit":
		os.Exit(0)
	case "die":
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		time.Sleep(time.Hour)
	case "segfault":
		page, _ := syscall.Mmap(-1, 0, 4096, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
		page[0] = 1
	case "spin":
		for {
		}
	case "sleep":
		time.Sleep(time.Hour)
	case "freeze":
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		time.Sleep(time.Hour)
	case "dawdle": // for three seconds
		for range 300 {
			t.Progress()
			time.Sleep(10 * time.Millisecond)
		}
	case "wait":
		waitForScript(t)
	case "spawn":
		sleeper := exec.Command("sleep", "3600")
		if err := sleeper.Start(); err != nil {
			return err
		}
		announce("grandchild", sleeper.Process.Pid)
		waitForScript(t)
	case "shout":
		noise := bytes.Repeat([]byte("noise "), 500_000)
		_, _ = os.Stdout.Write(noise)
		_, _ = os.Stderr.Write(noise)
	case "rekey":
		t.EmitInt([]byte("another"), 1)
	case "bloat":
		t.Emit(key, make([]byte, 2<<20))
	case "overwrite-input":
		clear(key)
	case "scribble":
		return scribble()
	default:
		panic("unknown fault " + do)
	}
	return nil
}

// waitForScript makes the file "waiting", and returns when there is one called "proceed".
func waitForScript(t *sdk.Task) {
	announce("waiting", os.Getpid())
	for {
		if _, err := os.Stat("proceed"); err == nil {
			return
		}
		if t != nil {
			t.Progress()
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func announce(name string, pid int) {
	temp := fmt.Sprint(name, ".", pid)
	if err := errors.Join(os.WriteFile(temp, fmt.Append(nil, pid), 0o666), os.Rename(temp, name)); err != nil {
		panic(err)
	}
}

// scribble fills the memory shared with the host, as a stray pointer might. It needs Linux.
func scribble() error {
	regions, err := os.ReadFile("/proc/self/maps")
	for region := range strings.Lines(string(regions)) {
		var from, to uintptr
		if _, err := fmt.Sscanf(region, "%x-%x", &from, &to); err == nil && strings.Contains(region, "memfd:mrt") {
			shared := unsafe.Slice((*byte)(unsafe.Add(nil, from)), to-from)
			for i := range shared {
				shared[i] = 0xff
			}
		}
	}
	return err
}
