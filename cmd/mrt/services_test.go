package main

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestServices runs testdata/services/*.txtar, each beside a server of its own. They have what TestScript's have, and:
//
//	$CALLS         testdata/calls, built
//	$SERVICE/WORD  answers with the word in brackets; see service.ServeHTTP for those that it does not
//	gather N       make the service answer nothing until so many requests are in flight
//	served         print what the service has seen since the last call
func TestServices(t *testing.T) {
	t.Parallel()
	p := scriptParams(t)
	p.Dir = "testdata/services"
	testscript.Run(t, withService(t, p))
}

func withService(t *testing.T, p testscript.Params) testscript.Params {
	calls, setup := buildProgram(t, "./testdata/calls", "calls"), p.Setup
	p.Cmds = maps.Clone(p.Cmds)
	p.Cmds["served"] = command("nothing", 0, func(ts *testscript.TestScript, _ []string) {
		fmt.Fprintln(ts.Stdout(), ts.Value(serviceKey{}).(*service).takeAccount())
	})
	p.Cmds["gather"] = command("N", 1, func(ts *testscript.TestScript, args []string) {
		n, err := strconv.Atoi(args[0])
		ts.Check(err)
		ts.Value(serviceKey{}).(*service).gather(n)
	})
	p.Setup = func(env *testscript.Env) error {
		s := &service{seen: map[string]int{}, gathered: make(chan struct{})}
		close(s.gathered)
		server := httptest.NewServer(s)
		env.Defer(server.Close)
		env.Values[serviceKey{}] = s
		env.Setenv("SERVICE", server.URL)
		env.Setenv("CALLS", calls)
		return setup(env)
	}
	return p
}

type serviceKey struct{}

type service struct {
	mu                       sync.Mutex
	seen                     map[string]int
	requests, inFlight, most int
	first, last              time.Time
	wanted                   int
	gathered                 chan struct{}
}

func (s *service) gather(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wanted, s.gathered = n, make(chan struct{})
}

func (s *service) takeAccount() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	account := fmt.Sprintf("%d requests for %d words, at most %d at once, over %d whole seconds", s.requests, len(s.seen), s.most, s.last.Sub(s.first)/time.Second)
	s.seen, s.requests, s.most = map[string]int{}, 0, 0
	return account
}

// begin returns how often the word has been asked for, and what the request must wait for.
func (s *service) begin(word string) (int, chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = time.Now()
	if s.requests == 0 {
		s.first = s.last
	}
	s.seen[word]++
	s.requests++
	s.inFlight++
	s.most = max(s.most, s.inFlight)
	if s.inFlight == s.wanted {
		s.wanted = 0
		gathered := s.gathered
		time.AfterFunc(200*time.Millisecond, func() { close(gathered) }) // which leaves time for one too many
	}
	return s.seen[word], s.gathered
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	word := strings.TrimPrefix(r.URL.Path, "/")
	times, gathered := s.begin(word)
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.inFlight--
	}()
	select {
	case <-gathered:
	case <-time.After(patience):
	}
	switch kind, _, _ := strings.Cut(word, "-"); {
	case kind == "busy" && times <= 2:
		http.Error(w, "slow down", http.StatusTooManyRequests)
	case kind == "cut" && times == 1:
		panic(http.ErrAbortHandler)
	case kind == "down":
		http.Error(w, "not now", http.StatusServiceUnavailable)
	case kind == "gone":
		http.NotFound(w, r)
	case kind == "astray":
		w.Header().Set("Location", "/%zz?key=SECRET")
		w.WriteHeader(http.StatusFound)
	case kind == "round":
		http.Redirect(w, r, "/round?key=SECRET", http.StatusFound)
	case kind == "secret":
		http.Error(w, "who are you?", http.StatusUnauthorized)
	case kind == "slow":
		time.Sleep(2500 * time.Millisecond)
		fallthrough
	default:
		fmt.Fprintf(w, "[%s]\n", word)
	}
}
