package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	defaultAttempts = 10
	firstPause      = 100 * time.Millisecond
	longestPause    = 10 * time.Second
	// unreachedAttempts is how often a server that has never answered is tried.
	unreachedAttempts = 3
)

// A Server retries operations against one remote server. Its zero value is ready, and it is safe for concurrent use.
type Server struct {
	Attempts int         // for each operation; 0 means 10, which take about half a minute
	answered atomic.Bool // the server exists, so a refused connection is an outage and not a mistyped address
}

// A Try is one attempt at an operation, which records in it how the attempt went.
type Try struct {
	IsRetry    bool // an earlier try may have taken effect
	Answered   bool // the server replied, if only with an error
	Progressed bool // some work was kept, which resets the count of attempts
}

// An Outage is the error of an operation that has used up its attempts. The caller turns it into a message for the user.
type Outage struct {
	Attempts int
	Reached  bool  // the server has answered some request, so its address is right
	Last     error // the error of the last try
}

func (o *Outage) Error() string { return fmt.Sprintf("%d attempts failed: %v", o.Attempts, o.Last) }

// Do runs an operation until it succeeds. Otherwise it returns the context's error, the first error that is not
// transient, or an [*Outage].
func (s *Server) Do(ctx context.Context, isTransient func(error) bool, operation func(*Try) error) error {
	for attempt, isRetry := 1, false; ; attempt, isRetry = attempt+1, true {
		try := Try{IsRetry: isRetry}
		err := operation(&try)
		if err == nil || try.Answered || try.Progressed {
			s.answered.Store(true)
		}
		if try.Progressed {
			attempt = 1
		}
		switch reached := s.answered.Load(); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !isTransient(err):
			return err
		case attempt >= cmp.Or(s.Attempts, defaultAttempts), attempt >= unreachedAttempts && isUnreachable(err) && !reached:
			return &Outage{attempt, reached, err}
		}
		pause := min(firstPause<<min(attempt-1, 10), longestPause)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

// IsTransientStatus reports whether a status says that the server is busy or failing, and not that the request is wrong.
func IsTransientStatus(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500 && status != http.StatusNotImplemented
}

// IsBroken reports whether a request ended because its connection could not be made, broke or fell silent.
func IsBroken(err error) bool {
	_, ofNetwork := errors.AsType[*net.OpError](err)
	return ofNetwork || errors.Is(err, ErrSilent) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

func isUnreachable(err error) bool {
	_, unnamed := errors.AsType[*net.DNSError](err)
	return unnamed || errors.Is(err, syscall.ECONNREFUSED)
}
