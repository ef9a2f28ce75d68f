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
	action action
}

// atCalls take a folder to start from before each path.
var atCalls = []tracedCall{
	{unix.SYS_OPENAT, opening}, {unix.SYS_OPENAT2, opening}, {unix.SYS_RENAMEAT, renaming}, {unix.SYS_RENAMEAT2, renaming},
	{statAt, looking}, {unix.SYS_STATX, looking}, {unix.SYS_FACCESSAT, looking}, {unix.SYS_FACCESSAT2, looking}, {unix.SYS_READLINKAT, looking},
}

var tracedCalls = slices.Concat(atCalls, plainCalls)

// events returns what a call is about to do, to each file that it names.
func (n *notification) events() (events []event) {
	at := slices.IndexFunc(tracedCalls, func(c tracedCall) bool { return c.number == n.number })
	e, args := event{action: tracedCalls[at].action}, n.args[:]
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
			e.action = looking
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

// path returns the absolute form of a path in the caller's memory, or nothing if it has none.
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
	// After a link, ".." leaves the link's target.
	if at := strings.LastIndex(path, "/../"); at >= 0 {
		if above, err := filepath.EvalSymlinks(path[:at+len("/..")]); err == nil {
			path = above + path[at+len("/.."):]
		}
	}
	return filepath.Clean(path)
}

// read returns as much of the caller's memory at an address as there is.
func (n *notification) read(buffer []byte, address uint64) []byte {
	const page = 4096 // a read stops only between two of its ranges
	first := min(len(buffer), int(page-address%page))
	local := []unix.Iovec{{Base: &buffer[0], Len: uint64(len(buffer))}}
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: first}, {Base: uintptr(address) + uintptr(first), Len: len(buffer) - first}}
	length, _ := unix.ProcessVMReadv(int(n.pid), local, remote, 0) // a process that guards its memory holds credentials
	return buffer[:max(length, 0)]
}
