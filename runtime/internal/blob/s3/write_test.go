package s3

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mrt/mrt/internal/s3test"
)

func hasPayload(r *http.Request) bool {
	return r.Method == http.MethodPut && r.Header.Get("X-Amz-Copy-Source") == ""
}

func TestS3EveryWriteHasAChecksum(t *testing.T) {
	s := newRealStore(t)
	s.always(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if hasPayload(r) && r.Header.Get("Content-Md5") == "" {
			t.Errorf("%s has no checksum", r.URL)
		}
		store.ServeHTTP(w, r)
	})
	writeInEveryWay(t, Scheme+s.newBucket(t, s3test.IsMinIO())+"/")
}

func TestS3DamagedWriteIsSentAgain(t *testing.T) {
	s := newRealStore(t)
	var writes atomic.Int32
	s.always(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if hasPayload(r) && writes.Add(1)%2 == 1 {
			// The signature is made to fit, since over TLS it does not cover the body.
			_, _ = io.Copy(io.Discard, r.Body)
			r.Body = io.NopCloser(strings.NewReader("next"))
			r.Header.Set("X-Amz-Content-Sha256", fmt.Sprintf("%x", sha256.Sum256([]byte("next"))))
			if err := s3test.Sign(r); err != nil {
				t.Error(err)
			}
		}
		store.ServeHTTP(w, r)
	})
	check(t, Put(t.Context(), s.folder+"put", strings.NewReader("text"), 4))
	wantContent(t, s.folder+"put", []byte("text"))
	check(t, stageText(t, s.folder+"staged", "text").Complete(t.Context()))
	wantContent(t, s.folder+"staged", []byte("text"))
}

func TestS3KMSKeyEncryptsEveryObject(t *testing.T) {
	s := newRealStore(t)
	if !s3test.IsMinIO() {
		t.Skip("only MinIO is started with a KMS")
	}
	t.Setenv("MRT_S3_KMS_KEY", s3test.KMSKey)
	writeInEveryWay(t, s.folder)
	objects, err := List(t.Context(), s.folder, AllLevels)
	check(t, err)
	for _, o := range objects {
		_, name := split(o.URL)
		if key, err := s.KeyOf(t.Context(), name); key != s3test.KMSKey {
			t.Errorf("%s has the key %q, %v", o.URL, key, err)
		}
	}
	t.Setenv("MRT_S3_KMS_KEY", "absent")
	wantError(t, Put(t.Context(), s.folder+"other", bytes.NewReader(nil), 0), "MRT_S3_KMS_KEY")
}

func TestS3RequesterPaysOnlyIfAsked(t *testing.T) {
	s := newRealStore(t)
	s.always(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if r.Header.Get("X-Amz-Request-Payer") == "requester" && strings.Contains(r.Header.Get("Authorization"), "x-amz-request-payer") {
			store.ServeHTTP(w, r)
		} else {
			s3test.Refusal(http.StatusForbidden, "AccessDenied")(w, r, store)
		}
	})
	_, err := List(t.Context(), s.folder, FirstKey)
	wantError(t, err, "MRT_S3_REQUESTER_PAYS=true")
	t.Setenv("MRT_S3_REQUESTER_PAYS", "please")
	_, err = List(t.Context(), s.folder, FirstKey)
	wantError(t, err, "set it to true or false")
	t.Setenv("MRT_S3_REQUESTER_PAYS", "true")
	writeInEveryWay(t, s.folder)
}

func TestS3CopyThatIsRefusedBetweenBucketsIsRelayed(t *testing.T) {
	s := newRealStore(t)
	far, content := s.newBucket(t, false), twoParts()
	s.always(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		switch {
		case r.Header.Get("X-Amz-Copy-Source") != "":
			s3test.Refusal(http.StatusForbidden, "AccessDenied")(w, r, store)
		case strings.HasPrefix(r.URL.Path, "/"+far):
			s3test.InRegion("eu-west-1")(w, r, store)
		default:
			s3test.InRegion("us-east-1")(w, r, store)
		}
	})
	check(t, Put(t.Context(), s.folder+"source", bytes.NewReader(content), int64(len(content))))
	u, err := StageCopy(t.Context(), Scheme+far+"/copy", s.folder+"source", int64(len(content)))
	check(t, err)
	check(t, u.Complete(t.Context()))
	wantContent(t, u.URL, content)
}

func TestWorkerWritesAsItsDriverDoes(t *testing.T) {
	headers := make(chan http.Header, 1)
	serve(t, func(_ http.ResponseWriter, r *http.Request) { headers <- r.Header })
	setVariables(t, "MRT_S3_KMS_KEY=alias/key", "MRT_S3_REQUESTER_PAYS=true", "AWS_REQUEST_CHECKSUM_CALCULATION=when_required")
	access, err := Delegate(t.Context(), true)
	check(t, err)
	setVariables(t, "MRT_S3_KMS_KEY=", "MRT_S3_REQUESTER_PAYS=", "AWS_REQUEST_CHECKSUM_CALCULATION=")
	Adopt(access)
	t.Cleanup(func() { adopted.Store(nil) })
	check(t, Put(t.Context(), "s3://b/key", strings.NewReader("text"), 4))
	got := <-headers
	for name, want := range map[string]string{
		"X-Amz-Server-Side-Encryption": "aws:kms", "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id": "alias/key", "X-Amz-Request-Payer": "requester", "Content-Md5": "",
	} {
		if got.Get(name) != want {
			t.Errorf("%s is %q", name, got.Get(name))
		}
	}
}
