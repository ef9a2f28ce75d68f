package disk

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"time"
)

// dieIfAsked is added to a release's package disk. It kills mrt before the first file operation that matches
// the pattern in trouble/die. A variable would not do, since a result is reused only with the same variables.
func dieIfAsked(op, path string) {
	pattern, err := os.ReadFile("trouble/die")
	if err == nil && regexp.MustCompile(strings.TrimSpace(string(pattern))).MatchString(op+" "+path) {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		time.Sleep(time.Hour)
	}
}
