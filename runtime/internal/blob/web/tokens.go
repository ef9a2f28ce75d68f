package web

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// tokens has the entries of MRT_HTTP_TOKENS, by host or host:port.
type tokens map[string]string

var tokenEntry = regexp.MustCompile(`^((?:[\w.-]+|\[[[:xdigit:]:.]+\])(?::\d+)?)=(\?[!-~]+|[!->@-~][ -~]*)$`)

func parseTokens(text string) (tokens, error) {
	t := tokens{}
	for i, entry := range strings.Split(text, ",") {
		entry = strings.TrimSpace(entry)
		if m := tokenEntry.FindStringSubmatch(entry); m != nil {
			t[strings.ToLower(m[1])] = m[2]
		} else if entry != "" { // it may be a token alone, so it is not shown
			return nil, fmt.Errorf("entry %d of MRT_HTTP_TOKENS is not HOST=TOKEN or HOST:PORT=TOKEN; write it as in huggingface.co=hf_abc, with commas between entries", i+1)
		}
	}
	return t, nil
}

var usualPorts = map[string]string{"http": "80", "https": "443"}

// of returns the token of a URL's address. An entry with no port applies only to the scheme's default port.
func (t tokens) of(u *url.URL) string {
	usual := ":" + usualPorts[u.Scheme]
	address := strings.TrimSuffix(strings.ToLower(u.Host), usual)
	return cmp.Or(t[address+usual], t[address])
}

// isPrivate reports whether nobody on the network can read a request.
func isPrivate(u *url.URL) bool {
	return u.Scheme == "https" || u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

// authorize adds the token of its address to a request. A token that starts with ? is a query, and one with a space names its own scheme.
func (t tokens) authorize(r *http.Request) {
	switch token := t.of(r.URL); {
	case token == "" || !isPrivate(r.URL):
	case token[0] == '?':
		r.URL.RawQuery = strings.TrimPrefix(r.URL.RawQuery+"&"+token[1:], "&")
	case strings.Contains(token, " "):
		r.Header.Set("Authorization", token)
	default:
		r.Header.Set("Authorization", "Bearer "+token)
	}
}

// removeFrom takes the tokens out of a redirect's query, since many servers copy the request's query into it.
func (t tokens) removeFrom(query string) string {
	parameters := strings.Split(query, "&")
	for _, token := range t {
		own, isQuery := strings.CutPrefix(token, "?")
		if !isQuery {
			continue
		}
		// A URL that the server has signed anew may share a parameter, such as a version, with the token.
		secret := strings.Split(own, "&")
		isSecret := func(parameter string) bool { return slices.ContainsFunc(secret, sameParameter(parameter)) }
		isAbsent := func(parameter string) bool { return !slices.ContainsFunc(parameters, sameParameter(parameter)) }
		if !slices.ContainsFunc(secret, isAbsent) {
			parameters = slices.DeleteFunc(parameters, isSecret)
		}
	}
	return strings.Join(parameters, "&")
}

// sameParameter compares without escapes, which a server may write in its own way.
func sameParameter(a string) func(b string) bool {
	plain := func(text string) string {
		unescaped, _ := url.PathUnescape(text)
		return cmp.Or(unescaped, text)
	}
	return func(b string) bool { return plain(a) == plain(b) }
}
