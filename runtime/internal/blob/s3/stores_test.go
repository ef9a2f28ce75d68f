package s3

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/mrt/mrt/internal/s3test"
)

func setVariables(t *testing.T, variables ...string) {
	for _, v := range variables {
		name, value, _ := strings.Cut(v, "=")
		t.Setenv(name, value)
	}
}

// useEndpoint sends the requests of every service there, and keeps out the settings of whoever runs the tests.
func useEndpoint(t *testing.T, endpoint string) {
	setVariables(t, s3test.Variables(endpoint)...)
	setVariables(t, "AWS_ENDPOINT_URL_S3="+endpoint, "AWS_ENDPOINT_URL_STS="+endpoint, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false",
		"AWS_PROFILE=", "AWS_DEFAULT_REGION=", "AWS_SESSION_TOKEN=", "AWS_MAX_ATTEMPTS=3", "MRT_S3_KMS_KEY=", "MRT_S3_REQUESTER_PAYS=",
		"MRT_S3_TEST="+rand.Text()) // so that no client is kept from an earlier server on the same port
}

// serve puts a handler in the store's place.
func serve(t *testing.T, handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	useEndpoint(t, server.URL)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error should say %q, and is: %v", part, err)
		}
	}
}

// A realStore is the store that .ci/with-s3 starts, behind a proxy.
type realStore struct {
	*s3test.Store
	proxy  *s3test.Proxy
	folder string // the test's own
}

func newRealStore(t *testing.T) realStore {
	store := s3test.Need(t)
	proxy, err := store.NewProxy(0)
	check(t, err)
	t.Cleanup(proxy.Close)
	useEndpoint(t, proxy.URL)
	return realStore{store, proxy, Scheme + s3test.Bucket + "/" + rand.Text() + "/"}
}

func (s realStore) always(fault s3test.Fault) {
	s.proxy.Inject(func(int, string) s3test.Fault { return fault })
}

func (s realStore) newBucket(t *testing.T, locked bool) string {
	name := strings.ToLower(rand.Text())
	check(t, s.MakeBucket(t.Context(), name, locked))
	return name
}

// twoParts is the content of an object that is uploaded in two different parts.
var twoParts = sync.OnceValue(func() []byte { return bytes.Repeat([]byte("1234567"), usualPartSize/7+100) })

func wantContent(t *testing.T, at string, want []byte) {
	t.Helper()
	listed, err := List(t.Context(), at, AllLevels)
	check(t, err)
	if len(listed) != 1 || listed[0].Size != int64(len(want)) {
		t.Fatalf("%s is listed as %v", at, listed)
	}
	got := make([]byte, len(want))
	check(t, ReadAt(t.Context(), at, listed[0].ETag, got, 0))
	if !bytes.Equal(got, want) {
		t.Fatalf("%s has other bytes than were written", at)
	}
}

// writeInEveryWay makes each kind of request in a folder, and checks the objects that come of it.
func writeInEveryWay(t *testing.T, folder string) {
	t.Helper()
	ctx := t.Context()
	for name, content := range map[string][]byte{"empty": nil, "small": []byte("text"), "large": twoParts()} {
		check(t, Put(ctx, folder+name, bytes.NewReader(content), int64(len(content))))
		wantContent(t, folder+name, content)
		u, err := StageCopy(ctx, folder+"copy-of-"+name, folder+name, int64(len(content)))
		check(t, err)
		if pending, err := u.Pending(ctx); !pending {
			t.Fatalf("%s is not pending: %v", u.URL, err)
		}
		check(t, u.Complete(ctx))
		check(t, u.Complete(ctx))
		wantContent(t, u.URL, content)
	}
	first, err := Replace(ctx, folder+"claim", "", []byte("first"))
	check(t, err)
	second, err := Replace(ctx, folder+"claim", first, []byte("second"))
	check(t, err)
	if d, err := Get(ctx, folder+"claim"); err != nil || d.ETag != second || string(d.Data) != "second" {
		t.Fatalf("the claim is %+v, %v, and its ETag was given as %s", d, err, second)
	}
	check(t, DeleteVersion(ctx, folder+"claim", second))
	if left, err := List(ctx, folder+"claim", FirstKey); len(left) > 0 || err != nil {
		t.Fatalf("left are %v, %v", left, err)
	}
	stageText(t, folder+"aborted", "text")
	check(t, wantUploads(t, folder+"aborted", folder+"aborted")[0].Abort(ctx))
}
