//go:build kubernetes

package main

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mrt/mrt/internal/s3test"
)

// TestKubernetes runs testdata/kubernetes/*.txtar on the cluster of .ci/with-kubernetes. They have what TestS3's have,
// with plugins that need no library. Each has a namespace that enforces the restricted standard, in which mrt has only
// the Role of docs/clusters.md, and a site file that sends the job there. Beside that:
//
//	$ADMIN        a kubeconfig with all rights
//	$HALF         just over half of the node's CPU
//	$REGISTRY     a registry that has busybox:1, and answers 429 while there is a file named throttle
//	admin ARG...  kubectl, with all rights
//	serve         serve the script's folder over HTTPS at $HOST, as TestWeb does
//	sever         break mrt's connections to the API server, and refuse new ones
//	mend          accept them again
func TestKubernetes(t *testing.T) {
	adminConfig := os.Getenv("KUBECONFIG")
	if os.Getenv("MRT_TEST_HOST") == "" {
		t.Fatal("there is no test cluster: run make test-kubernetes")
	}
	bin := filepath.Dir(buildProgram(t, ".", "mrt")) // with cgo, if the machine has that
	p := withBucket(scriptParams(t, "CGO_ENABLED=0"), s3test.Need(t))
	p.Dir = "testdata/kubernetes"
	p.Cmds["admin"] = command("ARG...", 1, func(ts *testscript.TestScript, args []string) {
		ts.Check(ts.Exec("kubectl", append([]string{"--kubeconfig=" + adminConfig, "--namespace=" + ts.Getenv("NAMESPACE")}, args...)...))
	})
	p.Cmds["serve"] = command("nothing", 0, serveToPods)
	for name, open := range map[string]bool{"sever": false, "mend": true} {
		p.Cmds[name] = command("nothing", 0, func(ts *testscript.TestScript, _ []string) { ts.Value(relayKey{}).(*relay).set(open) })
	}
	images, err := loadRegistry(adminConfig)
	if err != nil {
		t.Fatal(err)
	}
	setup := p.Setup
	p.Setup = func(env *testscript.Env) error {
		if err := setup(env); err != nil {
			return err
		}
		namespace := "test-" + strings.Trim(env.Values[bucketKey{}].(*bucket).prefix, "/")
		env.Setenv("NAMESPACE", namespace)
		env.Setenv("ADMIN", adminConfig)
		env.Setenv("HALF", fmt.Sprint(500*runtime.NumCPU()+1, "m"))
		own := images
		own.throttle = filepath.Join(env.WorkDir, "throttle")
		server := httptest.NewServer(own) // containerd shares the test's loopback, and speaks plain HTTP there
		env.Defer(server.Close)
		env.Setenv("REGISTRY", server.Listener.Addr().String())
		env.Setenv("PATH", bin+":"+env.Getenv("PATH"))
		env.Setenv("HOME", filepath.Join(env.WorkDir, ".home")) // for kubectl's cache
		env.Defer(func() { _, _ = admin("", "delete", "namespace", namespace, "--wait=false") })
		site := fmt.Sprintf("runtime = {executor = 'kubernetes', scratch = '%s/scratch', memory = '256MiB', workers = 1}\n"+
			"kubernetes = {image = 'localhost/busybox:1', cpu = '50m', namespace = %q, context = 'limited', arch = %q}\n", env.Getenv("S3"), namespace, runtime.GOARCH)
		return errors.Join(makeNamespace(env, namespace), os.WriteFile(env.Getenv("MRT_CONFIG"), []byte(site), 0o666))
	}
	testscript.Run(t, p)
}

func admin(input string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("kubectl", args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	printed, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %s", args, stderr.String())
	}
	return strings.TrimSpace(string(printed)), err
}

func makeNamespace(env *testscript.Env, name string) error {
	manual, err := os.ReadFile("../../docs/clusters.md")
	if err != nil {
		return err
	}
	if _, err := admin(`
{apiVersion: v1, kind: Namespace, metadata: {name: `+name+`, labels: {pod-security.kubernetes.io/enforce: restricted}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: driver}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: mrt},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: mrt}, subjects: [{kind: ServiceAccount, name: driver, namespace: `+name+`}]}
---
`+regexp.MustCompile("apiVersion: rbac[^`]+").FindString(string(manual)), "create", "--namespace="+name, "--filename=-"); err != nil {
		return err
	}
	token, err := admin("", "create", "token", "driver", "--namespace="+name)
	if err != nil {
		return err
	}
	r, err := startRelay(net.JoinHostPort(os.Getenv("MRT_TEST_HOST"), "6443"))
	if err != nil {
		return err
	}
	env.Defer(func() { _ = r.Close() })
	env.Values[relayKey{}] = r
	env.Setenv("KUBECONFIG", filepath.Join(env.WorkDir, ".kubeconfig"))
	return os.WriteFile(env.Getenv("KUBECONFIG"), fmt.Appendf(nil, `{apiVersion: v1, kind: Config, users: [{name: driver, user: {token: %s}}],
 clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %s/certs/apiserver.crt}}],
 contexts: [{name: limited, context: {cluster: test, user: driver}}]}`, token, r.Addr(), filepath.Dir(os.Getenv("KUBECONFIG"))), 0o600)
}

type relayKey struct{}

// A relay passes connections on, until it is told to break them.
type relay struct {
	net.Listener
	mu     sync.Mutex
	closed bool
	conns  []net.Conn
}

func startRelay(to string) (*relay, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(os.Getenv("MRT_TEST_HOST"), "0"))
	if err != nil {
		return nil, err
	}
	r := &relay{Listener: listener}
	go func() {
		for client, err := r.Accept(); err == nil; client, err = r.Accept() {
			r.pass(client, to)
		}
	}()
	return r, nil
}

func (r *relay) pass(client net.Conn, to string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var server net.Conn
	if !r.closed {
		server, _ = net.Dial("tcp", to)
	}
	if server == nil {
		_ = client.Close()
		return
	}
	r.conns = append(r.conns, client, server)
	for _, ends := range [][2]net.Conn{{client, server}, {server, client}} {
		go func() {
			_, _ = io.Copy(ends[0], ends[1])
			_ = ends[0].Close()
		}()
	}
}

func (r *relay) set(open bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_ = conn.Close()
	}
	r.closed, r.conns = !open, nil
}
