package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

const (
	defaultTimeout  = 20 * time.Second
	idleConnections = 512
	// chunkedRead bounds a read of a chunked body, which returns only when the chunk ends or the buffer is full.
	chunkedRead = 32 << 10
)

// ErrSilent is the error of a request that [Timed] has cancelled.
var ErrSilent = errors.New("the server was silent for longer than MRT_S3_TIMEOUT")

// Timeout returns how long the user lets a request be silent.
func Timeout() (time.Duration, error) {
	text := os.Getenv("MRT_S3_TIMEOUT")
	limit, err := time.ParseDuration(cmp.Or(text, defaultTimeout.String()))
	if err != nil || limit <= 0 {
		return 0, fmt.Errorf("MRT_S3_TIMEOUT is %q; set it to a time such as 45s", text)
	}
	return limit, nil
}

// Tune makes a transport keep connections for many requests at once, and drop those that may be dead.
// Giving up a request leaves an HTTP/2 connection open, so without pings every later try would be sent on it too.
func Tune(t *http.Transport, limit time.Duration) {
	t.MaxIdleConns, t.MaxIdleConnsPerHost, t.IdleConnTimeout = idleConnections, idleConnections, limit/2
	t.HTTP2 = &http.HTTP2Config{SendPingTimeout: limit / 2, PingTimeout: limit}
}

// Timed fails a request with [ErrSilent] once it has waited for the server for longer than the limit: to connect, to take more of
// the request, to reply, or to send more of the reply. The whole request may take any time, and other requests on its connection
// do not count. Nor does the time that the caller takes to supply the request's body or to consume the reply's.
func Timed(next http.RoundTripper, limit time.Duration) http.RoundTripper { return timed{next, limit} }

type timed struct {
	next  http.RoundTripper
	limit time.Duration
}

type timeoutFactorKey struct{}

// WithTimeoutFactor multiplies the idle timeout of a context's requests, for work that keeps a server busy.
func WithTimeoutFactor(ctx context.Context, times int) context.Context {
	return context.WithValue(ctx, timeoutFactorKey{}, times)
}

func (t timed) RoundTrip(r *http.Request) (*http.Response, error) {
	if times, scaled := r.Context().Value(timeoutFactorKey{}).(int); scaled {
		t.limit *= time.Duration(times)
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	// The transport may go on reading the request's body after the reply has begun, which starts this timer again.
	var replied atomic.Bool
	sending := time.AfterFunc(t.limit, func() {
		if !replied.Load() {
			cancel(ErrSilent)
		}
	})
	r = r.WithContext(ctx)
	if r.Body != nil && r.Body != http.NoBody {
		r.Body = sentBody{r.Body, sending, t.limit}
		if again := r.GetBody; again != nil {
			r.GetBody = func() (io.ReadCloser, error) {
				body, err := again()
				return sentBody{body, sending, t.limit}, err
			}
		}
	}
	reply, err := t.next.RoundTrip(r)
	replied.Store(true)
	sending.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, orSilence(ctx, err)
	}
	receiving := time.AfterFunc(t.limit, func() { cancel(ErrSilent) })
	receiving.Stop()
	reply.Body = &receivedBody{reply.Body, ctx, cancel, receiving, t.limit, reply.ContentLength < 0}
	return reply, nil
}

// orSilence keeps a request that timed out from looking as if its caller had cancelled it.
func orSilence(ctx context.Context, err error) error {
	if errors.Is(context.Cause(ctx), ErrSilent) {
		return ErrSilent
	}
	return err
}

// A sentBody is timed between its reads, which is when the transport waits for the server.
type sentBody struct {
	io.ReadCloser
	timer *time.Timer
	limit time.Duration
}

func (b sentBody) Read(p []byte) (int, error) {
	b.timer.Stop()
	defer b.timer.Reset(b.limit)
	return b.ReadCloser.Read(p)
}

// A receivedBody is timed during its reads.
type receivedBody struct {
	body    io.ReadCloser
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	limit   time.Duration
	chunked bool
}

func (b *receivedBody) Read(p []byte) (int, error) {
	if b.chunked {
		p = p[:min(len(p), chunkedRead)]
	}
	b.timer.Reset(b.limit)
	n, err := b.body.Read(p)
	b.timer.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = orSilence(b.ctx, err)
	}
	return n, err
}

func (b *receivedBody) Close() error {
	defer b.cancel(nil)
	return b.body.Close()
}
