package serve

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

// dumpStacksOnQuit answers the SIGQUIT that the host sends to a plugin that hangs. Go's own answer does not
// wait for running goroutines to stop, so on a busy machine it often lacks the stack of the one that spins.
func dumpStacksOnQuit(stderr *os.File) {
	quit := make(chan os.Signal, 1)
	signal.Notify(quit, syscall.SIGQUIT)
	go func() {
		<-quit
		stacks := make([]byte, 8<<20)
		// The heading and the status are Go's own, which the host looks for.
		_, _ = fmt.Fprintf(stderr, "\nSIGQUIT: quit\n\n%s", stacks[:runtime.Stack(stacks, true)])
		os.Exit(2)
	}()
}
