package web

import (
	"compress/flate"
	"compress/gzip"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// longestWait is the most that a server may ask for. Hugging Face counts requests in windows of five minutes.
const longestWait = 10 * time.Minute

// A serverState is what this process's requests to one address share.
type serverState struct {
	request.Server
	slots chan struct{} // bounds the short requests in flight, since public servers ban clients that send many

	mu        sync.Mutex
	notBefore time.Time
}

func (c *client) hostOf(u *url.URL) *serverState {
	h, known := c.hosts.Load(u.Host)
	if !known {
		h, _ = c.hosts.LoadOrStore(u.Host, &serverState{Server: request.Server{Attempts: c.access.Attempts}, slots: make(chan struct{}, request.Parallel)})
	}
	return h.(*serverState)
}

// withSlot runs an operation once fewer than [request.Parallel] others are running.
func (s *serverState) withSlot(ctx context.Context, operation func() error) error {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
		return operation()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// backOff makes all requests to the host wait, since a rate limit applies to the client and not to one file.
func (s *serverState) backOff(wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if until := time.Now().Add(wait); until.After(s.notBefore) {
		s.notBefore = until
	}
}

func (s *serverState) awaitBackOff(ctx context.Context) error {
	s.mu.Lock()
	wait := time.Until(s.notBefore)
	s.mu.Unlock()
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

var rateLimitReset = regexp.MustCompile(`;\s*r=0\s*;\s*t=(\d+)`)

// askedWait reads Retry-After, or else the RateLimit header that Hugging Face sends in its place.
func askedWait(h http.Header) time.Duration {
	text := h.Get("Retry-After")
	if m := rateLimitReset.FindStringSubmatch(h.Get("RateLimit")); text == "" && m != nil {
		text = m[1]
	}
	if until, err := http.ParseTime(text); err == nil {
		return until.Sub(serverTime(h))
	}
	seconds, _ := strconv.ParseInt(text, 10, 32) // any other text means no wait
	return time.Duration(seconds) * time.Second
}

func serverTime(h http.Header) time.Time {
	if now, err := http.ParseTime(h.Get("Date")); err == nil {
		return now
	}
	return time.Now()
}

// refusal returns an error that a retry would not cure. [File.retry] fills in its URL.
func refusal(problem string) *request.Error { return &request.Error{Problem: problem, Lasting: true} }

func errChanged() error {
	return &request.Error{Problem: "it has been replaced; submit again once nothing rewrites it", Lasting: true, Kind: request.ErrChanged}
}

// statusError explains a reply that holds no file.
func (f *File) statusError(reply *http.Response, from *url.URL) error {
	status, wait := reply.StatusCode, askedWait(reply.Header)
	answer := strings.TrimSpace(fmt.Sprintf("%q answers %d %s", from.Host, status, http.StatusText(status)))
	e := refusal(answer + "; check the URL")
	switch {
	case request.IsTransientStatus(status) && wait > longestWait:
		e.Problem = fmt.Sprintf("%s, and asks for a wait of %s; submit again after that", answer, wait)
	case request.IsTransientStatus(status):
		f.host.backOff(wait)
		return errors.New(answer)
	case status == http.StatusNotFound, status == http.StatusGone:
		e.Kind, e.Problem = fs.ErrNotExist, "it does not exist"
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		e.Kind, e.Problem = request.ErrDenied, answer+"; "+f.client.tokenRemedy(from)
	}
	return e
}

func (c *client) tokenRemedy(u *url.URL) string {
	switch {
	case c.tokens.of(u) == "":
		return fmt.Sprintf("check the URL or, if the file is not public, set MRT_HTTP_TOKENS=%q", u.Host+"=TOKEN")
	case !isPrivate(u):
		return "its token is not sent over plain HTTP, so use https://"
	}
	return "check the URL, and that its token in MRT_HTTP_TOKENS is valid and may read the file"
}

// isTransient is true of any error that is not known to be permanent, since HTTP/2's errors cannot be told apart.
func isTransient(err error) bool {
	return !errors.As(err, new(*request.Error)) && lastingProblem(err) == ""
}

func lastingProblem(err error) string {
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return fmt.Sprintf("the server's certificate is not accepted (%v); check the URL, or name a file with its authority's certificate in SSL_CERT_FILE", err)
	case errors.As(err, new(tls.RecordHeaderError)):
		return "the server does not speak HTTPS at this port; check the port, or use http://"
	case errors.Is(err, gzip.ErrHeader), errors.Is(err, gzip.ErrChecksum), errors.As(err, new(flate.CorruptInputError)):
		return fmt.Sprintf("the server says that it sends gzip, but sends something else (%v); download the file, and look at it", err)
	}
	return ""
}

// retry runs an operation until it succeeds, fails for good or has used its attempts.
func (f *File) retry(ctx context.Context, operation func(*request.Try) error) error {
	err := f.host.Do(ctx, isTransient, operation)
	if err == nil || ctx.Err() != nil {
		return err
	}
	if outage, ok := errors.AsType[*request.Outage](err); ok {
		remedy := "submit again to resume, or raise MRT_HTTP_ATTEMPTS"
		if !outage.Reached {
			remedy = "check the URL, the network and HTTPS_PROXY"
		}
		return &request.Error{URL: f.name, Problem: fmt.Sprintf("cannot read it in %d attempts (%v); %s", outage.Attempts, outage.Last, remedy)}
	}
	e, ok := errors.AsType[*request.Error](err)
	if !ok {
		e = refusal(lastingProblem(err))
	}
	e.URL = f.name
	return e
}

// discard closes a reply. It reads the rest of a short one, so that the connection can be reused.
func discard(reply *http.Response) {
	const short = 16 << 10
	if 0 <= reply.ContentLength && reply.ContentLength <= short {
		_, _ = io.Copy(io.Discard, reply.Body)
	}
	_ = reply.Body.Close() // closing after a read can lose nothing
}
