//go:build amd64 || arm64

package opened

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A tracedCall is a system call that names a file.
type tracedCall struct {
	number uint32
	action fileAction
}

// atCalls are the calls that take a directory's descriptor before each path, as openat does.
var atCalls = []tracedCall{
	{unix.SYS_OPENAT, opening}, {unix.SYS_OPENAT2, opening}, {unix.SYS_RENAMEAT, renaming}, {unix.SYS_RENAMEAT2, renaming},
	{statAt, checking}, {unix.SYS_STATX, checking}, {unix.SYS_FACCESSAT, checking}, {unix.SYS_FACCESSAT2, checking}, {unix.SYS_READLINKAT, checking},
}

var tracedCalls = slices.Concat(atCalls, plainCalls)

// events returns what a call is about to do, to each file that it names.
func (n *notification) events() (events []fileEvent) {
	at := slices.IndexFunc(tracedCalls, func(c tracedCall) bool { return c.number == n.number })
	e, args := fileEvent{action: tracedCalls[at].action}, n.args[:]
	for range map[bool]int{false: 1, true: 2}[e.action == renaming] {
		dir := unix.AT_FDCWD
		if at < len(atCalls) {
			dir, args = int(int32(args[0])), args[1:]
		}
		e.path, args = n.path(dir, args[0]), args[1:]
		if e.action == opening {
			e.flags = n.openFlags(args[0])
		}
		if e.flags&unix.O_PATH != 0 {
			e.action = checking
		}
		if e.path != "" && e.flags&unix.O_TMPFILE != unix.O_TMPFILE {
			events = append(events, e)
		}
	}
	return events
}

func (n *notification) openFlags(arg uint64) int {
	var how [8]byte
	if n.number == unix.SYS_OPENAT2 && len(n.read(how[:], arg)) == len(how) {
		arg = binary.NativeEndian.Uint64(how[:])
	}
	return int(arg)
}

// path returns the absolute form of the path at an address in the caller's memory, or "" if it cannot be found out.
func (n *notification) path(dir int, address uint64) string {
	var buffer [unix.PathMax]byte
	name, _, ended := bytes.Cut(n.read(buffer[:], address), []byte{0})
	if !ended || len(name) == 0 {
		return ""
	}
	path := string(name)
	if !filepath.IsAbs(path) {
		link := fmt.Sprintf("/proc/%d/fd/%d", n.pid, dir)
		if dir == unix.AT_FDCWD {
			link = fmt.Sprintf("/proc/%d/cwd", n.pid)
		}
		base, err := os.Readlink(link)
		if err != nil || !filepath.IsAbs(base) {
			return ""
		}
		path = base + "/" + path
	}
	// After a symbolic link, ".." leads to the parent of the link's target, so it cannot be resolved as text.
	if at := strings.LastIndex(path, "/../"); at >= 0 {
		if above, err := filepath.EvalSymlinks(path[:at+len("/..")]); err == nil {
			path = above + path[at+len("/.."):]
		}
	}
	return filepath.Clean(path)
}

// read returns as much of the caller's memory at an address as there is.
func (n *notification) read(buffer []byte, address uint64) []byte {
	// A partial read stops only between two ranges, so the read is divided where the next page, which may be unmapped, begins.
	const page = 4096
	first := min(len(buffer), int(page-address%page))
	local := []unix.Iovec{{Base: &buffer[0], Len: uint64(len(buffer))}}
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: len(buffer) - first}}
	// An error is ignored: a process that forbids reading its memory does so to guard credentials, and its files do not count.
	length, _ := unix.ProcessVMReadv(int(n.pid), local, remote, 0)
	return buffer[:max(length, 0)]
}
