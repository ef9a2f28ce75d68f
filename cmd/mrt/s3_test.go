package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sync/errgroup"

	"github.com/mrt/mrt/internal/s3test"
)

// A bucket is a test's own prefix in the store, behind its own proxy.
type bucket struct {
	*s3test.Store
	proxy  *s3test.Proxy
	prefix string
}

type bucketKey struct{}

func newBucket(store *s3test.Store) (*bucket, error) {
	proxy, err := store.NewProxy(0)
	return &bucket{store, proxy, strings.ToLower(rand.Text()[:8]) + "/"}, err
}

func (b *bucket) url() string {
	return "s3://" + s3test.Bucket + "/" + strings.TrimSuffix(b.prefix, "/")
}

// TestS3 runs testdata/s3/*.txtar against the store of .ci/with-s3. They have what TestScript's have, and:
//
//	$S3                           the URL of a prefix of their own, under which the other commands work
//	put FILE|DIR KEY              upload; the key may have Go's escapes, and start with public:
//	get KEY DIR                   download a folder
//	keys KEY, uploads KEY         print the keys of the objects, or of the unfinished uploads, that start so
//	delete KEY, abort KEY         remove those
//	inject FAULT PATTERN [COUNT]  answer the requests that match so, or the first COUNT of them; see faultNamed
//	requests                      print the requests since the last inject, and the bytes of their replies
func TestS3(t *testing.T) {
	store := s3test.Need(t)
	p := withBucket(scriptParams(t), store)
	p.Dir = "testdata/s3"
	testscript.Run(t, p)
}

func withBucket(p testscript.Params, store *s3test.Store) testscript.Params {
	p.Cmds = maps.Clone(p.Cmds)
	p.Cmds["put"] = command("FILE|DIR KEY", 2, putObjects)
	p.Cmds["get"] = command("KEY DIR", 2, getObjects)
	p.Cmds["keys"] = command("KEY", 1, printList((*s3test.Store).Keys))
	p.Cmds["uploads"] = command("KEY", 1, printList((*s3test.Store).Uploads))
	p.Cmds["abort"] = command("KEY", 1, func(ts *testscript.TestScript, args []string) {
		ts.Check(bucketOf(ts).Abort(context.Background(), bucketOf(ts).prefix+args[0]))
	})
	p.Cmds["delete"] = command("KEY", 1, func(ts *testscript.TestScript, args []string) {
		b := bucketOf(ts)
		names, err := b.Keys(context.Background(), b.prefix+args[0])
		for _, name := range names {
			err = errors.Join(err, b.Delete(context.Background(), b.prefix+args[0]+name))
		}
		ts.Check(err)
	})
	p.Cmds["inject"] = command("FAULT PATTERN [COUNT]", 2, inject)
	p.Cmds["requests"] = command("nothing", 0, func(ts *testscript.TestScript, _ []string) {
		proxy := bucketOf(ts).proxy
		fmt.Fprintf(ts.Stdout(), "%s\nreceived %d\n", strings.Join(proxy.Requests(), "\n"), proxy.Received.Load())
	})
	setup := p.Setup
	p.Setup = func(env *testscript.Env) error {
		b, err := newBucket(store)
		if err != nil {
			return err
		}
		env.Defer(b.proxy.Close)
		env.Values[bucketKey{}], env.Vars = b, append(env.Vars, s3test.Variables(b.proxy.URL)...)
		env.Setenv("S3", b.url())
		return setup(env)
	}
	return p
}

func bucketOf(ts *testscript.TestScript) *bucket { return ts.Value(bucketKey{}).(*bucket) }

func putObjects(ts *testscript.TestScript, args []string) {
	key, err := strconv.Unquote(`"` + args[1] + `"`)
	ts.Check(err)
	b, name, top := bucketOf(ts), s3test.Bucket, ts.MkAbs(args[0])
	if rest, public := strings.CutPrefix(key, "public:"); public {
		name, key = s3test.PublicBucket, rest
	} else {
		key = b.prefix + key
	}
	var uploads errgroup.Group
	uploads.SetLimit(8)
	ts.Check(filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			content := strings.NewReader(ts.ReadFile(path))
			uploads.Go(func() error { return b.Put(context.Background(), name, key+path[len(top):], content) })
		}
		return err
	}))
	ts.Check(uploads.Wait())
}

func getObjects(ts *testscript.TestScript, args []string) {
	objects, err := bucketOf(ts).contents(args[0] + "/")
	ts.Check(errors.Join(err, os.RemoveAll(ts.MkAbs(args[1]))))
	for name, content := range objects {
		path := filepath.Join(ts.MkAbs(args[1]), name)
		ts.Check(os.MkdirAll(filepath.Dir(path), 0o777))
		ts.Check(os.WriteFile(path, []byte(content), 0o666))
	}
}

func (b *bucket) contents(prefix string) (map[string]string, error) {
	objects := map[string]string{}
	names, err := b.Keys(context.Background(), b.prefix+prefix)
	for _, name := range names {
		var content strings.Builder
		err = errors.Join(err, b.Get(context.Background(), b.prefix+prefix+name, &content))
		objects[name] = content.String()
	}
	return objects, err
}

func printList(list func(*s3test.Store, context.Context, string) ([]string, error)) func(*testscript.TestScript, []string) {
	return func(ts *testscript.TestScript, args []string) {
		b := bucketOf(ts)
		names, err := list(b.Store, context.Background(), b.prefix+args[0])
		ts.Check(err)
		fmt.Fprint(ts.Stdout()) // so that an empty list replaces the last output
		for _, name := range slices.Sorted(slices.Values(names)) {
			fmt.Fprintln(ts.Stdout(), name)
		}
	}
}

func inject(ts *testscript.TestScript, args []string) {
	fault, pattern, left := faultNamed(ts, args[0]), regexp.MustCompile(args[1]), math.MaxInt
	if len(args) > 2 {
		var err error
		left, err = strconv.Atoi(args[2])
		ts.Check(err)
	}
	bucketOf(ts).proxy.Inject(func(_ int, request string) s3test.Fault {
		if left == 0 || !pattern.MatchString(request) {
			return nil
		}
		left--
		return fault
	})
}

// faultNamed knows the passing faults, and replies that Amazon documents and the test store never gives.
// A request that is to "hold" makes the file held, and waits for the file go.
func faultNamed(ts *testscript.TestScript, name string) s3test.Fault {
	held, goOn := ts.MkAbs("held"), ts.MkAbs("go")
	faults := map[string]s3test.Fault{
		"none":     nil,
		"archived": s3test.Refusal(http.StatusForbidden, "InvalidObjectState"),
		"denied":   s3test.Refusal(http.StatusForbidden, "AccessDenied"),
		"moved":    s3test.InRegion("eu-west-2"),
		"unconditional": func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			r.Header.Del("If-None-Match")
			r.Header.Del("If-Match")
			if s3test.Sign(r) == nil {
				store.ServeHTTP(w, r)
			}
		},
		"hold": func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			body, _ := io.ReadAll(r.Body) // or the server would not notice that the client has gone
			r.Body, _ = io.NopCloser(bytes.NewReader(body)), os.WriteFile(held, nil, 0o666)
			for _, err := os.Stat(goOn); err != nil; _, err = os.Stat(goOn) {
				time.Sleep(10 * time.Millisecond)
				if r.Context().Err() != nil {
					return
				}
			}
			store.ServeHTTP(w, r)
		},
	}
	maps.Copy(faults, s3test.PassingFaults)
	fault, known := faults[name]
	if !known {
		ts.Fatalf("no fault is named %s", name)
	}
	return fault
}
