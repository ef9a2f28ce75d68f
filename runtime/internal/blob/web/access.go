package web

import (
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// Access is what a process with no settings of its own needs to reach the web as this one does.
type Access struct {
	Tokens   string // as MRT_HTTP_TOKENS has them
	Attempts int
	Timeout  time.Duration
	Roots    string // certificates to trust beside the machine's own
}

var adopted atomic.Pointer[Access]

// Delegate returns this process's access, with the certificates that a small image lacks.
func Delegate() (Access, error) {
	a, err := ownAccess()
	a.Roots = roots()
	return a, err
}

var roots = request.Roots("SSL_CERT_FILE")

// Adopt sets this process's access. The tokens stay in memory, so no child process inherits them.
func Adopt(a Access) { adopted.Store(&a) }

func ownAccess() (a Access, err error) {
	if given := adopted.Load(); given != nil {
		return *given, nil
	}
	if text := os.Getenv("MRT_HTTP_ATTEMPTS"); text != "" {
		if a.Attempts, err = strconv.Atoi(text); err != nil || a.Attempts < 1 {
			return a, fmt.Errorf("MRT_HTTP_ATTEMPTS is %q; set it to a number such as 30", text)
		}
	}
	a.Tokens = os.Getenv("MRT_HTTP_TOKENS")
	a.Timeout, err = request.Timeout()
	return a, err
}
