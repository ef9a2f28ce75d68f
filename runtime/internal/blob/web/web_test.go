package web

import (
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

var (
	text    = strings.Repeat("0123456789", 1000)
	longAgo = time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
)

// A handler gets the number of its request, from 1.
type handler func(number int64, w http.ResponseWriter, r *http.Request)

func serve(t *testing.T, handle handler) string {
	var count atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(count.Add(1), w, r) }))
	t.Cleanup(server.Close)
	return server.URL
}

func sendRanges(w http.ResponseWriter, r *http.Request, tag string, modified time.Time, content string) {
	if tag != "" {
		w.Header().Set("ETag", tag)
	}
	http.ServeContent(w, r, "", modified, strings.NewReader(content))
}

func sendTagged(w http.ResponseWriter, r *http.Request) { sendRanges(w, r, `"1"`, time.Time{}, text) }

// breakOff ends the connection after some of a body that it has announced in full.
func breakOff(w http.ResponseWriter, sent string) {
	_, _ = io.WriteString(w, sent)
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

// fetch looks a file up, and reads it in the way that its server allows.
func fetch(t *testing.T, url string) (Info, string, error) {
	info, err := Stat(t.Context(), url)
	if err != nil {
		return info, "", err
	}
	f, _ := Open(url, info)
	if info.Sequential {
		data, err := io.ReadAll(f.Stream(t.Context()))
		return info, string(data), err
	}
	data := make([]byte, info.Size)
	if err = f.ReadAt(t.Context(), data[:1000], 0); err == nil {
		err = f.ReadAt(t.Context(), data[1000:], 1000)
	}
	return info, string(data), err
}

func gzipped(content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, content)
	_ = w.Close()
	return packed.String()
}

func TestServersThatGiveTheFile(t *testing.T) {
	type traits struct{ evidence, sequential, unsized bool }
	for name, c := range map[string]struct {
		handle handler
		want   traits
	}{
		"a strong tag": {func(_ int64, w http.ResponseWriter, r *http.Request) { sendTagged(w, r) }, traits{evidence: true}},
		"a weak tag":   {func(_ int64, w http.ResponseWriter, r *http.Request) { sendRanges(w, r, `W/"1"`, time.Time{}, text) }, traits{sequential: true}},
		"a past time":  {func(_ int64, w http.ResponseWriter, r *http.Request) { sendRanges(w, r, `W/"1"`, longAgo, text) }, traits{evidence: true}},
		"the present time": {func(_ int64, w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Date", longAgo.Format(http.TimeFormat))
			sendRanges(w, r, "", longAgo, text)
		}, traits{sequential: true}},
		"a time with no length": {func(_ int64, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Last-Modified", longAgo.Format(http.TimeFormat))
			_, _ = io.WriteString(w, text)
		}, traits{sequential: true, unsized: true}},
		"ranges of gzip that was not asked for": {func(_ int64, w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			sendRanges(w, r, `"1"`, longAgo, gzipped(text))
		}, traits{true, true, true}},
		"a cache that forgets ranges": {func(number int64, w http.ResponseWriter, r *http.Request) {
			if number > 1 {
				r.Header.Del("Range")
			}
			sendTagged(w, r)
		}, traits{evidence: true}},
		"short ranges": {func(_ int64, w http.ResponseWriter, r *http.Request) {
			var start int
			_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d", &start)
			r.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", start, start+299))
			sendTagged(w, r)
		}, traits{evidence: true}},
		"throttling": {func(number int64, w http.ResponseWriter, r *http.Request) {
			if number%2 == 1 {
				w.WriteHeader(http.StatusTooManyRequests)
			} else {
				sendTagged(w, r)
			}
		}, traits{evidence: true}},
		"a broken range": {func(number int64, w http.ResponseWriter, r *http.Request) {
			if number == 3 {
				w.Header().Set("ETag", `"1"`)
				w.Header().Set("Content-Range", "bytes 1000-9999/10000")
				w.WriteHeader(http.StatusPartialContent)
				breakOff(w, text[1000:4003])
			} else if span := r.Header.Get("Range"); number == 4 && span != "bytes=4003-9999" {
				t.Errorf("the read went on with %s", span)
			}
			sendTagged(w, r)
		}, traits{evidence: true}},
		"a broken stream": {func(number int64, w http.ResponseWriter, _ *http.Request) {
			if number == 2 {
				breakOff(w, text[:4003])
			}
			_, _ = io.WriteString(w, text)
		}, traits{sequential: true, unsized: true}},
	} {
		info, got, err := fetch(t, serve(t, c.handle)+"/file")
		if have := (traits{IsReliableVersion(info.Version), info.Sequential, info.Unsized}); err != nil || got != text || have != c.want || info.Size != int64(len(text)) {
			t.Errorf("%s: got %d bytes of %+v, %v", name, len(got), info, err)
		}
	}
}

func TestAChangeIsNoticed(t *testing.T) {
	for name, handle := range map[string]handler{
		"tag": func(number int64, w http.ResponseWriter, r *http.Request) {
			sendRanges(w, r, fmt.Sprintf(`"%d"`, number/3), longAgo, text)
		},
		"time": func(number int64, w http.ResponseWriter, r *http.Request) {
			sendRanges(w, r, "", longAgo.AddDate(int(number/3), 0, 0), text)
		},
		"size": func(number int64, w http.ResponseWriter, r *http.Request) {
			sendRanges(w, r, "", time.Time{}, text[number:])
		},
		"bytes of a broken stream": func(number int64, w http.ResponseWriter, _ *http.Request) {
			if number == 2 {
				breakOff(w, "other")
			}
			_, _ = io.WriteString(w, text)
		},
	} {
		if _, _, err := fetch(t, serve(t, handle)); !errors.Is(err, request.ErrChanged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAnExpiredRedirectIsRenewed(t *testing.T) {
	var signature, signings atomic.Int64
	cdn := serve(t, func(number int64, w http.ResponseWriter, r *http.Request) {
		if number == 4 {
			signature.Add(1)
		}
		if r.URL.RawQuery != fmt.Sprint(signature.Load()) {
			w.WriteHeader(http.StatusForbidden)
		} else {
			sendTagged(w, r)
		}
	})
	f, _ := Open(serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
		signings.Add(1)
		http.Redirect(w, r, fmt.Sprint(cdn, "/?", signature.Load()), http.StatusFound)
	}), Info{Size: int64(len(text)), Version: byTag + `"1"`})
	for offset := range int64(6) {
		if p := []byte{0}; f.ReadAt(t.Context(), p, offset) != nil || p[0] != text[offset] {
			t.Fatalf("byte %d was not read", offset)
		}
	}
	if signings.Load() != 2 {
		t.Errorf("the URL was signed %d times", signings.Load())
	}
}

func TestEscapesAreSentAsTheyAre(t *testing.T) {
	at := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) })
	const want = "/refs%2Fmain/a%20b+%C3%A9.csv?x=%20&y=a/b"
	if info, err := Stat(t.Context(), at+"/100%.csv"); err == nil || !strings.Contains(err.Error(), "%25") {
		t.Errorf("got %+v, %v", info, err)
	}
	if _, got, err := fetch(t, at+"/refs%2Fmain/a b+é.csv?x= &y=a/b#top"); got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWhereATokenGoes(t *testing.T) {
	tokens, err := parseTokens("Hub.test=a, hub.test:8443=b,localhost:81=Basic c==,[::1]:82=d,sas.test=?sig=e&v=1,")
	if err != nil {
		t.Fatal(err)
	}
	for at, want := range map[string]string{
		"https://hub.test/": "Bearer a", "https://HUB.test:443/": "Bearer a", "https://hub.test:8443/": "Bearer b", "http://localhost:81/": "Basic c==",
		"http://[::1]:82/": "Bearer d", "https://sas.test/?x=1": "x=1&sig=e&v=1",
		"http://hub.test/": "", "http://hub.test:443/": "", "https://hub.test:80/": "", "https://cdn.hub.test/": "", "https://hub.test.example/": "",
		"http://localhost:82/": "", "http://sas.test/": "",
	} {
		r := httptest.NewRequest(http.MethodGet, at, nil)
		tokens.authorize(r)
		if r.Header.Get("Authorization")+r.URL.RawQuery != want {
			t.Errorf("%s gets %q and %q", at, r.Header, r.URL.RawQuery)
		}
	}
	c, from := client{tokens: tokens}, &url.URL{Scheme: "https", Host: "sas.test"}
	for location, want := range map[string]string{
		"https://me:pw@cdn.test/a?x=1&sig=%65&v=1": "https://cdn.test/a?x=1", "https://cdn.test/a?sig=new&v=1": "https://cdn.test/a?sig=new&v=1",
	} {
		if to, err := c.redirect(from, location); err != nil || to.String() != want {
			t.Errorf("%s leads to %s, %v", location, to, err)
		}
	}
	if to, err := c.redirect(from, "http://sas.test/a"); err == nil {
		t.Errorf("HTTPS gave way to %s", to)
	}
}

func TestAnAdoptedAccessTakesThePlaceOfTheEnvironment(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("Authorization")) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	if _, err := Stat(t.Context(), server.URL); err == nil || !strings.Contains(err.Error(), "SSL_CERT_FILE") {
		t.Errorf("an unknown certificate gave %v", err)
	}
	t.Setenv("MRT_HTTP_TOKENS", server.Listener.Addr().String()+"=lent")
	access, err := Delegate()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("MRT_HTTP_TOKENS", "")
	access.Roots = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	Adopt(access)
	defer adopted.Store(nil)
	if _, got, err := fetch(t, server.URL); got != "Bearer lent" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestRefusalsKeepSecrets(t *testing.T) {
	t.Setenv("MRT_HTTP_ATTEMPTS", "2")
	for phrase, handle := range map[string]func(http.Header) int{
		"403 Forbidden":           func(http.Header) int { return http.StatusForbidden },
		"in 2 attempts":           func(http.Header) int { return http.StatusServiceUnavailable },
		"a wait of 1h0m0s":        func(h http.Header) int { h.Set("Retry-After", "3600"); return http.StatusTooManyRequests },
		"more than 10 times":      func(h http.Header) int { h.Set("Location", "/?sig=hush"); return http.StatusFound },
		"no URL of the web":       func(h http.Header) int { h.Set("Location", "/%?sig=hush"); return http.StatusFound },
		`Content-Encoding "br"`:   func(h http.Header) int { h.Set("Content-Encoding", "br"); return http.StatusOK },
		"says that it sends gzip": func(h http.Header) int { h.Set("Content-Encoding", "gzip"); return http.StatusOK },
	} {
		at := serve(t, func(_ int64, w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/file" {
				http.Redirect(w, r, "/?sig=hush", http.StatusFound)
				return
			}
			w.WriteHeader(handle(w.Header()))
			_, _ = io.WriteString(w, "the request had "+r.RequestURI)
		})
		t.Setenv("MRT_HTTP_TOKENS", strings.TrimPrefix(at, "http://")+"=?key=hush")
		if _, err := Stat(t.Context(), at+"/file"); err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
}

type roundTripper func(*http.Request) *http.Response

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r), nil }

func TestTheServerSaysHowLongToWait(t *testing.T) {
	for _, header := range []http.Header{
		{"Retry-After": {"90"}},
		{"Retry-After": {longAgo.Add(90 * time.Second).Format(http.TimeFormat)}, "Date": {longAgo.Format(http.TimeFormat)}},
		{"Ratelimit": {`"resolvers";r=0;t=90`}},
	} {
		synctest.Test(t, func(t *testing.T) {
			opens, tries := time.Now().Add(90*time.Second), 0
			c := &client{transport: roundTripper(func(*http.Request) *http.Response {
				tries++
				if time.Now().Before(opens) {
					return &http.Response{StatusCode: http.StatusTooManyRequests, Header: header, Body: http.NoBody}
				}
				return &http.Response{StatusCode: http.StatusOK, ContentLength: 1, Body: io.NopCloser(strings.NewReader("x"))}
			})}
			f := c.newFile("", &url.URL{Host: "hub.test"}, Info{Size: 1})
			if err := f.ReadAt(t.Context(), []byte{0}, 0); err != nil || tries != 2 {
				t.Errorf("%v: %d tries ended with %v", header, tries, err)
			}
		})
	}
}
