package request

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestTries(t *testing.T) {
	errLasting := errors.New("lasting")
	for name, c := range map[string]struct {
		operation func(number int, try *Try) error
		tries     int
		want      error
		outage    *Outage
	}{
		"a lasting error ends them": {func(int, *Try) error { return errLasting }, 1, errLasting, nil},
		"a server that never answered gets few": {
			func(int, *Try) error { return syscall.ECONNREFUSED }, 3, nil, &Outage{3, false, syscall.ECONNREFUSED},
		},
		"one that did gets all": {func(number int, try *Try) error {
			try.Answered = number == 1
			return syscall.ECONNREFUSED
		}, 10, nil, &Outage{10, true, syscall.ECONNREFUSED}},
		"progress earns new ones": {func(number int, try *Try) error {
			try.Progressed = number <= 25
			return ErrSilent
		}, 34, nil, &Outage{10, true, ErrSilent}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tries := 0
				err := new(Server).Do(t.Context(), func(err error) bool { return !errors.Is(err, errLasting) }, func(try *Try) error {
					tries++
					if try.IsRetry != (tries > 1) {
						t.Errorf("IsRetry is %v in try %d", try.IsRetry, tries)
					}
					return c.operation(tries, try)
				})
				outage, isOutage := errors.AsType[*Outage](err)
				if tries != c.tries || isOutage != (c.outage != nil) || isOutage && *outage != *c.outage || !isOutage && !errors.Is(err, c.want) {
					t.Errorf("%d tries ended with %v", tries, err)
				}
			})
		})
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestSilenceEndsARequestWhileItsConnectionIsBusy(t *testing.T) {
	for _, protocol := range []string{"HTTP/1.1", "HTTP/2.0"} {
		for _, stall := range []string{"upload", "headers", "body"} {
			t.Run(protocol+" "+stall, func(t *testing.T) {
				t.Parallel()
				server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.Proto != protocol {
						t.Errorf("the request came by %s", r.Proto)
					}
					if r.URL.Path == "/body" {
						_, _ = io.WriteString(w, "half")
						_ = http.NewResponseController(w).Flush()
					}
					if r.URL.Path != "/" {
						<-t.Context().Done()
					}
				}))
				server.EnableHTTP2 = protocol == "HTTP/2.0"
				server.StartTLS()
				t.Cleanup(server.Close)
				go func() {
					for ; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
						if reply, err := server.Client().Get(server.URL); err == nil {
							_ = reply.Body.Close()
						}
					}
				}()
				var body io.Reader
				if stall == "upload" {
					body = readerFunc(func(p []byte) (int, error) { return len(p), nil })
				}
				client := http.Client{Transport: Timed(server.Client().Transport, 300*time.Millisecond)}
				reply, err := client.Post(server.URL+"/"+stall, "", body)
				if err == nil {
					_, err = io.ReadAll(reply.Body)
					_ = reply.Body.Close()
				}
				if !errors.Is(err, ErrSilent) || errors.Is(err, context.Canceled) || !IsBroken(err) {
					t.Errorf("the request ended with %v", err)
				}
			})
		}
	}
}

// A slowServer pauses before each byte that it takes or sends.
type slowServer struct{ pause time.Duration }

func (s slowServer) RoundTrip(r *http.Request) (*http.Response, error) {
	pausing := func(from io.Reader) io.Reader {
		return readerFunc(func(p []byte) (int, error) {
			time.Sleep(s.pause)
			if r.Context().Err() != nil {
				return 0, r.Context().Err()
			}
			return from.Read(p[:1])
		})
	}
	text, err := io.ReadAll(pausing(r.Body))
	return &http.Response{Body: io.NopCloser(pausing(strings.NewReader(string(text))))}, err
}

func TestOnlyTheServersSilenceCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, text = time.Minute, "many bytes"
		source := strings.NewReader(text)
		slowDisk := readerFunc(func(p []byte) (int, error) {
			time.Sleep(2 * limit)
			return source.Read(p)
		})
		reply, err := Timed(slowServer{limit - time.Second}, limit).RoundTrip(httptest.NewRequest(http.MethodPut, "/", slowDisk))
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(readerFunc(func(p []byte) (int, error) {
			time.Sleep(2 * limit)
			return reply.Body.Read(p)
		}))
		if err = errors.Join(err, reply.Body.Close()); string(got) != text || err != nil {
			t.Errorf("the reply is %q, %v", got, err)
		}
	})
}

// A lossyConn silently stops sending once the network has dropped it.
type lossyConn struct {
	net.Conn
	dropped *atomic.Bool
}

func (c lossyConn) Write(p []byte) (int, error) {
	if c.dropped.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestTriesLeaveADeadHTTP2Connection(t *testing.T) {
	t.Parallel()
	const limit = 200 * time.Millisecond
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	transport := server.Client().Transport.(*http.Transport)
	Tune(transport, limit)
	var latest atomic.Pointer[atomic.Bool]
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		dropped := new(atomic.Bool)
		latest.Store(dropped)
		return lossyConn{conn, dropped}, err
	}
	transport.IdleConnTimeout = 0 // requests that overlap leave a connection no idle time
	client := http.Client{Transport: Timed(transport, limit)}
	for range 2 {
		if err := new(Server).Do(t.Context(), func(error) bool { return true }, func(*Try) error {
			reply, err := client.Get(server.URL)
			if err != nil {
				return err
			}
			return reply.Body.Close()
		}); err != nil {
			t.Fatal(err)
		}
		latest.Load().Store(true)
	}
}
