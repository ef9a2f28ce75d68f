package s3

import (
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/s3test"
)

func setVariables(t *testing.T, variables ...string) {
	for _, v := range variables {
		name, value, _ := strings.Cut(v, "=")
		t.Setenv(name, value)
	}
}

func check(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// realFolder returns a folder of the test's own in the store of .ci/with-s3, and the proxy that leads there.
func realFolder(t *testing.T) (string, *s3test.Proxy) {
	store, err := s3test.Connect(t.Context())
	if errors.Is(err, s3test.ErrNoStore) {
		t.Skip(err)
	}
	check(t, err)
	proxy, err := store.NewProxy(0)
	check(t, err)
	t.Cleanup(proxy.Close)
	setVariables(t, s3test.Variables(proxy.URL)...)
	return Scheme + s3test.Bucket + "/" + rand.Text() + "/", proxy
}

func stageText(t *testing.T, at, text string) Upload {
	t.Helper()
	u, err := Stage(t.Context(), at, strings.NewReader(text), int64(len(text)))
	check(t, err)
	return u
}

func wantUploads(t *testing.T, at string, want ...string) []Upload {
	t.Helper()
	uploads, err := Uploads(t.Context(), at)
	check(t, err)
	var got []string
	for _, u := range uploads {
		got = append(got, u.URL)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("the uploads of %s are %q, not %q", at, got, want)
	}
	return uploads
}

func TestS3UploadsAreFoundByKeyAndByFolder(t *testing.T) {
	top, _ := realFolder(t)
	one, ten, odd, beside := top+"out/part-1", top+"out/part-10", top+"out/x=a b+%41/é", top+"outer"
	for _, at := range []string{one, one, ten, odd, beside} {
		stageText(t, at, "text")
	}
	wantUploads(t, top+"out/part-")
	wantUploads(t, one, one, one)
	for _, u := range wantUploads(t, odd, odd) {
		check(t, u.Abort(t.Context()))
	}
	for _, u := range wantUploads(t, top+"out/", one, one, ten) {
		check(t, u.Abort(t.Context()))
	}
	wantUploads(t, one)
	wantUploads(t, top, beside)
}

func TestS3UploadIsPendingUntilCompletedOrAborted(t *testing.T) {
	top, _ := realFolder(t)
	completed, aborted, empty := stageText(t, top+"a", "text"), stageText(t, top+"a", "text"), stageText(t, top+"a", "")
	want := func(u Upload, want bool) {
		t.Helper()
		if got, err := u.Pending(t.Context()); got != want || err != nil {
			t.Errorf("pending is %v, %v", got, err)
		}
	}
	want(completed, true)
	want(aborted, true)
	check(t, completed.Complete(t.Context()))
	check(t, aborted.Abort(t.Context()))
	want(completed, false)
	want(aborted, false)
	want(empty, true)
}
