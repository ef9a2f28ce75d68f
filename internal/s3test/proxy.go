package s3test

import (
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// A Fault answers a request in the store's place. It may ask the store.
type Fault func(w http.ResponseWriter, r *http.Request, store http.Handler)

// A Proxy passes requests on to the store, late or with faults.
type Proxy struct {
	URL      string
	Received atomic.Int64 // bytes of the store's replies
	server   *http.Server
	store    http.Handler
	delay    time.Duration
	busy     sync.RWMutex // read-locked by each request

	mu       sync.Mutex
	requests []string
	choose   func(number int, request string) Fault
}

// NewProxy starts a proxy on the store's own address, which holds each request for some time.
func (s *Store) NewProxy(delay time.Duration) (*Proxy, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(s.URL.Hostname(), "0"))
	if err != nil {
		return nil, err
	}
	p := &Proxy{URL: "http://" + listener.Addr().String(), delay: delay}
	quiet := log.New(io.Discard, "", 0)
	p.store = &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { // the Host header stays, since the signature covers it
			r.Out.URL.Scheme, r.Out.URL.Host = s.URL.Scheme, s.URL.Host
		},
		ModifyResponse: func(r *http.Response) error {
			if r.Request.Method == http.MethodGet {
				p.Received.Add(max(r.ContentLength, 0))
			}
			return nil
		},
		Transport: &http.Transport{MaxIdleConnsPerHost: 512, DisableCompression: true}, ErrorLog: quiet, BufferPool: new(buffers),
	}
	p.server = &http.Server{Handler: p, ErrorLog: quiet}
	go func() { _ = p.server.Serve(listener) }()
	return p, nil
}

type buffers struct{ pool sync.Pool }

func (b *buffers) Put(buffer []byte) { b.pool.Put(&buffer) }

func (b *buffers) Get() []byte {
	if buffer, ok := b.pool.Get().(*[]byte); ok {
		return *buffer
	}
	return make([]byte, 256<<10)
}

// Close stops the proxy.
func (p *Proxy) Close() { _ = p.server.Close() }

// Inject clears the list of requests. After it, choose picks the fault for each request, given its number from 0 and "METHOD URI".
// It may be nil, and its calls never overlap.
func (p *Proxy) Inject(choose func(number int, request string) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests, p.choose = nil, choose
	p.Received.Store(0)
}

// AwaitIdle returns once the requests that have arrived are answered.
func (p *Proxy) AwaitIdle() {
	p.busy.Lock()
	defer p.busy.Unlock()
}

// Requests lists the requests since Inject, each with its range if it has one.
func (p *Proxy) Requests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := r.Method + " " + r.RequestURI
	if span := r.Header.Get("Range"); span != "" {
		request += " " + span
	}
	var fault Fault
	p.busy.RLock()
	defer p.busy.RUnlock()
	p.mu.Lock()
	if p.choose != nil {
		fault = p.choose(len(p.requests), request)
	}
	p.requests = append(p.requests, request)
	p.mu.Unlock()
	time.Sleep(p.delay)
	if fault == nil {
		p.store.ServeHTTP(w, r)
	} else {
		fault(w, r, p.store)
	}
}

// Refusal is a reply with one of S3's error codes. Headers are pairs of a name and a value.
func Refusal(status int, code string, headers ...string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		fmt.Fprintf(w, `<?xml version="1.0" encoding="UTF-8"?><Error><Code>%s</Code><Message>Refused.</Message></Error>`, code)
	}
}

// InRegion lets only requests that are signed for a region reach the store. It sends the others there, as Amazon does.
func InRegion(region string) Fault {
	return func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if strings.Contains(r.Header.Get("Authorization"), "/"+region+"/") {
			store.ServeHTTP(w, r)
		} else {
			Refusal(http.StatusMovedPermanently, "PermanentRedirect", "X-Amz-Bucket-Region", region)(w, r, store)
		}
	}
}

// Sign signs a request again for the store's account, once a fault has changed it.
func Sign(r *http.Request) error {
	for _, name := range []string{"Authorization", "Accept-Encoding", "X-Amz-S3session-Token"} {
		r.Header.Del(name)
	}
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	return signer.SignHTTP(r.Context(), aws.Credentials{AccessKeyID: Key, SecretAccessKey: Secret}, r, r.Header.Get("X-Amz-Content-Sha256"), "s3", "us-east-1", time.Now())
}

// PassingFaults are the transient faults that a client must survive, by name.
var PassingFaults = map[string]Fault{
	"throttle": Refusal(http.StatusServiceUnavailable, "SlowDown"),
	"500":      Refusal(http.StatusInternalServerError, "InternalError"),
	"reset":    func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { reset(w) },
	"lost-reply": func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		store.ServeHTTP(httptest.NewRecorder(), r)
		reset(w)
	},
	"short-body": func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		sendHalf(w, r, store)
		panic(http.ErrAbortHandler)
	},
	"stall": func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		sendHalf(w, r, store)
		<-r.Context().Done()
	},
	// Amazon may fail a completion or a copy after it has sent the status.
	"error-in-200": func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") || r.Header.Get("X-Amz-Copy-Source") != "" {
			Refusal(http.StatusOK, "InternalError")(w, r, store)
		} else {
			store.ServeHTTP(w, r)
		}
	},
}

// sendHalf sends the first half of the store's reply, or nothing if the reply has no body.
func sendHalf(w http.ResponseWriter, r *http.Request, store http.Handler) {
	reply := httptest.NewRecorder()
	store.ServeHTTP(reply, r)
	if reply.Body.Len() > 0 {
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes()[:reply.Body.Len()/2])
		_ = http.NewResponseController(w).Flush()
	}
}

func reset(w http.ResponseWriter) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.(*net.TCPConn).SetLinger(0)
		_ = conn.Close()
	}
}
