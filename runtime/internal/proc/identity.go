package proc

import (
	"errors"
	"os"
	"strings"
	"sync"
	"syscall"
)

// An Identity names a process, so that another on the same machine can tell whether it lives.
type Identity struct {
	Host  string
	Space string // where the PID is valid: one boot of a kernel, and one PID namespace
	PID   int
}

// Self returns the identity of this process.
var Self = sync.OnceValue(func() Identity {
	host, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without /proc, the host's name has to do
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return Identity{host, strings.TrimSpace(string(boot)) + namespace, os.Getpid()}
})

// Dead reports whether the process is known to have ended. It is false for a process on another machine or in another container.
func (id Identity) Dead() bool {
	self := Self()
	return id.Host == self.Host && id.Space == self.Space && errors.Is(syscall.Kill(id.PID, 0), syscall.ESRCH)
}
