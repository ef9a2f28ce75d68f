package serve

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

// dumpStacksOnQuit handles the SIGQUIT that the host sends to a plugin that hangs. Go's own handler does not wait for
// running goroutines to stop, so on a busy machine its dump often lacks the stack of the one that spins.
func dumpStacksOnQuit(stderr *os.File) {
	quit := make(chan os.Signal, 1)
	signal.Notify(quit, syscall.SIGQUIT)
	go func() {
		<-quit
		stacks := make([]byte, 8<<20)
		// The heading and the exit status imitate Go's own, since the host looks for those.
		_, _ = fmt.Fprintf(stderr, "\nSIGQUIT: quit\n\n%s", stacks[:runtime.Stack(stacks, true)])
		os.Exit(2)
	}()
}
