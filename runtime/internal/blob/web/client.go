// Package web reads files over HTTP and HTTPS. It sends only GET, since many servers and all signed URLs refuse HEAD.
// No error quotes a token, a reply's body or more than the host of a redirect, whose query is often a secret.
package web

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// Is reports whether a path is a URL of the web.
func Is(path string) bool {
	return strings.HasPrefix(path, "https://") || strings.HasPrefix(path, "http://")
}

// WithoutQuery returns a URL up to the end of its file's name.
func WithoutQuery(url string) string {
	if at := strings.IndexAny(url, "?#"); at >= 0 {
		return url[:at]
	}
	return url
}

// parse escapes the characters that a URL may not contain, as a browser does. Given such a character, net/url would escape the
// whole path anew, and so turn a %2F into a slash.
func parse(text string) (*url.URL, error) {
	var escaped strings.Builder
	for _, c := range []byte(text) {
		if c <= ' ' || c >= 0x7f || strings.IndexByte("\"<>\\^`{|}", c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return url.Parse(escaped.String())
}

type client struct {
	access    Access
	transport http.RoundTripper
	tokens    tokens
	hosts     sync.Map // of *host, by address
}

// current is the client for the access as it was last seen. A program that embeds mrt may change the variables between jobs.
var current struct {
	sync.Mutex
	client *client
}

func connect() (_ *client, err error) {
	access, err := ownAccess()
	if err != nil {
		return nil, err
	}
	current.Lock()
	defer current.Unlock()
	if current.client == nil || current.client.access != access {
		current.client, err = newClient(access)
	}
	return current.client, err
}

func newClient(access Access) (*client, error) {
	tokens, err := parseTokens(access.Tokens)
	if err != nil {
		return nil, err
	}
	// Sizes and offsets are those of the bytes as they are sent, so the library must not decode them.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, ForceAttemptHTTP2: true}
	if access.Roots != "" {
		roots, _ := x509.SystemCertPool() // a small image may have no system certificates
		transport.TLSClientConfig = &tls.Config{RootCAs: cmp.Or(roots, x509.NewCertPool())}
		transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(access.Roots))
	}
	request.Tune(transport, access.Timeout)
	return &client{access: access, transport: request.Timed(transport, access.Timeout), tokens: tokens}, nil
}

const mostRedirects = 10

// get follows redirects by itself, so that each request has only the token of its own address.
// It returns the last reply, whatever its status, and the URL that gave it. An empty span asks for the whole file.
func (c *client) get(ctx context.Context, at *url.URL, span string) (*http.Response, *url.URL, error) {
	for range mostRedirects + 1 {
		r := (&http.Request{Method: http.MethodGet, URL: new(*at), Header: http.Header{"User-Agent": {"mrt"}, "Accept-Encoding": {"identity"}}}).WithContext(ctx)
		if span != "" {
			r.Header.Set("Range", "bytes="+span)
		}
		c.tokens.authorize(r)
		reply, err := c.transport.RoundTrip(r)
		if err != nil {
			return nil, nil, err
		}
		location := reply.Header.Get("Location")
		if reply.StatusCode/100 != 3 || location == "" {
			return reply, at, nil
		}
		discard(reply)
		if at, err = c.redirect(at, location); err != nil {
			return nil, nil, err
		}
	}
	return nil, nil, refusal(fmt.Sprintf("it is redirected more than %d times; check it in a browser", mostRedirects))
}

func (c *client) redirect(from *url.URL, location string) (*url.URL, error) {
	to, err := parse(location)
	if err == nil {
		to = from.ResolveReference(to)
	}
	switch {
	case err != nil || to.Host == "" || to.Scheme != "http" && to.Scheme != "https":
		return nil, refusal("it is redirected to what is no URL of the web; check it in a browser")
	case from.Scheme == "https" && to.Scheme == "http":
		return nil, refusal(fmt.Sprintf("it is redirected from HTTPS to plain HTTP at %q; if you trust the network, give the http:// URL itself", to.Host))
	}
	to.User, to.RawQuery = nil, c.tokens.removeFrom(to.RawQuery)
	return to, nil
}
