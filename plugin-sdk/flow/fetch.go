package flow

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/mrt/mrt/internal/call"
)

// fetchClient keeps an idle connection for each call in flight. Go's default client keeps two for each host, with which
// a busy step would use up the machine's ports.
var fetchClient = sync.OnceValue(func() *http.Client {
	transport := http.DefaultTransport
	if usual, ok := transport.(*http.Transport); ok {
		usual = usual.Clone()
		usual.MaxIdleConns, usual.MaxIdleConnsPerHost = 1024, 1024
		transport = usual
	}
	return &http.Client{Transport: fetchTransport{transport}}
})

// A fetchTransport marks the network's errors as temporary. The errors that the client itself adds, about a URL or a
// redirect, stay unmarked, since a retry would not help.
type fetchTransport struct{ http.RoundTripper }

func (t fetchTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if u := request.URL; u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") {
		err = Temporary(err)
	}
	return response, err
}

// Fetch makes an HTTP request for a [Call] step, and returns the body of a response whose status is from 200 to 299.
// Make the request with the call's context. Fetch sorts the errors:
//
//   - A failed connection, and the statuses 408, 425, 429 and from 500 on, give a [Temporary] error. A Retry-After
//     header is obeyed, up to 10 minutes.
//   - The statuses 401, 402 and 407 fail the job, since no record is at fault.
//   - Any other status gives a [StatusError], and makes the record a bad one. An invalid URL or a redirect that leads
//     nowhere makes it a bad one too.
//
// No error shows the URL, which may hold a secret key.
func Fetch(request *http.Request) ([]byte, error) {
	response, err := fetchClient().Do(request)
	if temporary, ok := errors.AsType[temporaryError](err); ok {
		return nil, fmt.Errorf("the request to %q failed: %w", request.URL.Host, temporary)
	} else if err != nil { // this error is not wrapped, since its text may quote the URL
		return nil, fmt.Errorf("the request to %q failed: its URL or a redirect is not a valid one of HTTP, or it was redirected 10 times", request.URL.Host)
	}
	defer func() { _ = response.Body.Close() }() // the body was only read
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, Temporary(fmt.Errorf("the response of %q broke off: %w", request.URL.Host, err))
	}
	refusal := &StatusError{Host: request.URL.Host, Status: response.StatusCode, Body: body}
	switch status := response.StatusCode; {
	case status >= 200 && status < 300:
		return body, nil
	case status == http.StatusRequestTimeout, status == http.StatusTooEarly, status == http.StatusTooManyRequests, status >= 500:
		return nil, RetryAfter(waitAskedBy(response.Header.Get("Retry-After")), refusal)
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, status == http.StatusProxyAuthRequired:
		return nil, call.Blameless(refusal)
	}
	return nil, refusal
}

// A StatusError is the error of [Fetch] for a response whose status is not from 200 to 299.
type StatusError struct {
	Host   string
	Status int
	Body   []byte
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%q answered %d %s: %.200q", e.Host, e.Status, http.StatusText(e.Status), e.Body)
}

// waitAskedBy parses a Retry-After header, which holds seconds or a date. The wait is capped, so that a mistaken header
// cannot stop the job for days.
func waitAskedBy(header string) time.Duration {
	const longest = 10 * time.Minute
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(time.Until(date), longest)
	}
	return 0
}
