package main

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestWeb runs testdata/web/*.txtar, each beside servers of its own folder. They have what TestScript's have, and:
//
//	$WEB/MANNER/FILE  a file over HTTPS and HTTP/2; see site.ServeHTTP for the manners
//	$HOST             the host and port of $WEB
//	$PROXY            a proxy that answers as $WEB does, for any host
//	zip ARCHIVE FILE  pack a file
//	requests          print the requests since the last call, each with its range and its credentials
func TestWeb(t *testing.T) {
	t.Parallel()
	p := scriptParams(t)
	p.Dir, p.Cmds = "testdata/web", maps.Clone(p.Cmds)
	p.Cmds["requests"] = command("nothing", 0, func(ts *testscript.TestScript, _ []string) {
		fmt.Fprintln(ts.Stdout(), strings.Join(ts.Value(siteKey{}).(*site).takeRequests(), "\n"))
	})
	p.Cmds["zip"] = command("ARCHIVE FILE", 2, writeZip)
	setup := p.Setup
	p.Setup = func(env *testscript.Env) error {
		s := &site{dir: env.WorkDir}
		hub, cdn := httptest.NewUnstartedServer(s), httptest.NewUnstartedServer(s)
		for _, server := range []*httptest.Server{hub, cdn} {
			server.EnableHTTP2, server.Config.ErrorLog = true, log.New(io.Discard, "", 0)
			server.StartTLS()
			env.Defer(server.Close)
		}
		s.cdn, env.Values[siteKey{}] = cdn.URL, s
		roots := filepath.Join(env.WorkDir, ".roots.pem")
		proxy := httptest.NewServer(s)
		env.Defer(proxy.Close)
		env.Setenv("PROXY", proxy.URL)
		env.Setenv("WEB", hub.URL)
		env.Setenv("HOST", hub.Listener.Addr().String())
		env.Setenv("SSL_CERT_FILE", roots)
		if err := os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hub.Certificate().Raw}), 0o666); err != nil {
			return err
		}
		return setup(env)
	}
	testscript.Run(t, p)
}

func writeZip(ts *testscript.TestScript, args []string) {
	var archive bytes.Buffer
	packer := zip.NewWriter(&archive)
	member, err := packer.Create(args[1])
	ts.Check(err)
	_, err = io.WriteString(member, ts.ReadFile(args[1]))
	ts.Check(errors.Join(err, packer.Close()))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), archive.Bytes(), 0o666))
}

type siteKey struct{}

// A site serves a folder in the manners of several kinds of server.
type site struct {
	dir, cdn string

	mu       sync.Mutex
	requests []string
}

func (s *site) takeRequests() (requests []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.requests = s.requests, nil
	return requests
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, strings.Join(strings.Fields(fmt.Sprintln(r.Method, r.RequestURI, r.Header.Get("Range"), r.Header.Get("Authorization"))), " "))
	s.mu.Unlock()
	manner, name, _ := strings.Cut(r.URL.Path[1:], "/")
	data, err := os.ReadFile(filepath.Join(s.dir, name))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	tag := fmt.Sprintf(`"%x"`, sha256.Sum256(data))
	switch manner {
	case "ranges":
		w.Header().Set("ETag", tag)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	case "whole": // has no ranges
		w.Header().Set("ETag", tag)
		w.Header().Set("Content-Length", fmt.Sprint(len(data)))
		_, _ = w.Write(data)
	case "script": // has no length and no version either
		_ = http.NewResponseController(w).Flush()
		_, _ = w.Write(data)
	case "gzip":
		w.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		_, _ = packer.Write(data)
		_ = packer.Close()
	case "hub": // takes a token, and sends the client elsewhere
		if r.Header.Get("Authorization") == "Bearer hf_hush" {
			http.Redirect(w, r, s.cdn+"/ranges/"+name+"?Signature=hush", http.StatusFound)
		} else {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
}
