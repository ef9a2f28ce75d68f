//go:build kubernetes

package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// serveToPods serves a script's folder as TestWeb does, at an address that pods can reach.
func serveToPods(ts *testscript.TestScript, _ []string) {
	host := os.Getenv("MRT_TEST_HOST")
	public, private, err := ed25519.GenerateKey(nil)
	ts.Check(err)
	about := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(host)}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	certificate, err := x509.CreateCertificate(rand.Reader, about, about, public, private)
	ts.Check(err)
	s := &site{dir: ts.MkAbs(".")}
	server := httptest.NewUnstartedServer(s)
	ts.Check(server.Listener.Close())
	server.Listener, err = net.Listen("tcp", net.JoinHostPort(host, "0"))
	ts.Check(err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}}
	server.StartTLS()
	ts.Defer(server.Close)
	s.cdn = server.URL
	ts.Check(os.WriteFile(ts.MkAbs(".roots.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o666))
	ts.Setenv("SSL_CERT_FILE", ts.MkAbs(".roots.pem"))
	ts.Setenv("HOST", server.Listener.Addr().String())
}
