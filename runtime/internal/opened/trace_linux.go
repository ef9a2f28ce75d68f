//go:build amd64 || arm64

package opened

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mrt/mrt/runtime/internal/proc"
)

// A seccomp filter makes a process wait at each call that names a file, until mrt has looked at the path and let the call go on.
// It refuses nothing. See seccomp_unotify(2).

// CanTrace reports whether this machine tells which files a process opens. Old kernels and some sandboxes do not.
var CanTrace = sync.OnceValue(func() bool {
	// At these levels of Yama, a process may not read its children's memory.
	if level, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope"); bytes.HasPrefix(level, []byte("3")) || bytes.HasPrefix(level, []byte("2")) && os.Geteuid() != 0 {
		return false
	}
	var seen atomic.Bool
	var readErr error
	err := trace(func(e fileEvent) { seen.CompareAndSwap(false, e.path == os.DevNull) }, func() { _, readErr = os.ReadFile(os.DevNull) })
	return err == nil && readErr == nil && seen.Load()
})

// trace calls start on a thread whose children are traced. It calls note for each file that they name, until the last has ended.
func trace(note func(fileEvent), start func()) error {
	result := make(chan error, 1)
	go func() {
		// A filter cannot be removed, so the goroutine ends with its thread still locked, which makes Go end the thread. Go never ends
		// the main thread, so a goroutine that lands there holds it and lets another do the work.
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() {
			result <- trace(note, start)
			runtime.UnlockOSThread()
			return
		}
		listener, err := installFilter()
		if err == nil {
			go serve(listener, note)
			start()
		}
		result <- err
	}()
	return <-result
}

// installFilter filters the calling thread, and returns the descriptor on which its calls are announced.
func installFilter() (listener int, err error) {
	const load, jumpIfEqual, answer = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, unix.BPF_RET | unix.BPF_K
	calls := uint8(len(tracedCalls))
	program := []unix.SockFilter{
		{Code: load, K: uint32(unsafe.Offsetof(call{}.architecture))},
		{Code: jumpIfEqual, K: architecture, Jf: calls + 1},
		{Code: load, K: uint32(unsafe.Offsetof(call{}.number))},
	}
	for i, c := range tracedCalls {
		jump := unix.SockFilter{Code: jumpIfEqual, K: c.number, Jt: calls - uint8(i) + 2}
		if c.number == statAt {
			jump.Jt -= 2
		}
		program = append(program, jump)
	}
	allow, notify := unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_ALLOW}, unix.SockFilter{Code: answer, K: unix.SECCOMP_RET_USER_NOTIF}
	// The C library implements fstat as statAt with AT_EMPTY_PATH in its fourth argument. Such a call
	// names no file, and is let through.
	program = append(program, allow,
		unix.SockFilter{Code: load, K: uint32(unsafe.Offsetof(call{}.args) + 3*8)},
		unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: unix.AT_EMPTY_PATH, Jt: 1},
		notify, allow)
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	// Without SPEC_ALLOW, older kernels slow a filtered process down. The last flag, which they lack, keeps signals from interrupting the wait.
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	for gaveUpPrivileges := false; ; {
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&filter)))
		switch {
		case errno == 0:
			return int(fd), nil
		case errno == unix.EINVAL && flags&unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV != 0:
			flags &^= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
		case errno == unix.EACCES && !gaveUpPrivileges && unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == nil:
			gaveUpPrivileges = true
		default:
			return 0, errno
		}
	}
}

// These are the kernel's seccomp_data, seccomp_notif and seccomp_notif_resp.
type (
	call struct {
		number, architecture uint32
		_                    uint64
		args                 [6]uint64
	}
	notification struct {
		id     uint64
		pid, _ uint32
		call
	}
	response struct {
		id       uint64
		_        int64
		_, flags uint32
	}
)

func ioctl[T any](fd int, request uintptr, arg *T) error {
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(arg))); errno != 0 {
		return errno
	}
	return nil
}

// serve answers a listener until no process has its filter any more.
func serve(listener int, note func(fileEvent)) {
	defer func() { _ = unix.Close(listener) }()
	// With this flag the caller and the listener take turns on one core, which is several times quicker. Older kernels lack it.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	var program string
	for {
		announced, err := awaitCall(listener)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || announced&(unix.POLLHUP|unix.POLLNVAL) != 0 {
			return
		}
		var n notification
		if announced&unix.POLLIN == 0 || ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &n) != nil { // the caller has died
			continue
		}
		for _, e := range n.events() {
			if e.action == opening {
				// Exec does not open a program through a traced call. The program is noted at its first open, which
				// always comes, if only for its libraries.
				if now, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", n.pid)); err == nil && now != program && now != ownProgram() {
					program = now
					note(fileEvent{action: opening, path: strings.TrimSuffix(program, " (deleted)")})
				}
				if strings.HasPrefix(filepath.Base(program), "python") {
					e.python = n.pid
				}
			}
			note(e)
		}
		goOn := response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		err = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &goOn)
		for errors.Is(err, unix.EINTR) {
			err = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &goOn)
		}
		if errors.Is(err, unix.EINVAL) { // the kernel is too old to let a call go on
			return
		}
	}
}

// awaitCall waits for a call on the listener, and returns the events of poll(2). Calls come in bursts, so it first
// blocks the thread for a moment, which is quicker than parking the goroutine.
func awaitCall(listener int) (events int16, err error) {
	waiting := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
	ready, err := unix.Ppoll(waiting, new(unix.NsecToTimespec(int64(200*time.Microsecond))), nil)
	if err == nil && ready == 0 {
		proc.AwaitReadable(listener)
		_, err = unix.Poll(waiting, -1)
	}
	return waiting[0].Revents, err
}

var ownProgram = sync.OnceValue(func() string {
	path, _ := os.Readlink("/proc/self/exe") // if this fails, mrt's own program counts as a file that its children read
	return path
})
