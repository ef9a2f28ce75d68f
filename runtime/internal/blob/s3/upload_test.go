package s3

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mrt/mrt/internal/s3test"
)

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
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Fatalf("the uploads of %s are %q, not %q", at, got, want)
	}
	return uploads
}

func TestS3UploadsAreFoundByKeyAndByFolder(t *testing.T) {
	top := newRealStore(t).folder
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
	top := newRealStore(t).folder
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

func TestPartsKeepToAmazonsLimits(t *testing.T) {
	const leastPartSize = 5 << 20
	for _, size := range []int64{0, 1, usualPartSize, usualPartSize + 1, mostParts * usualPartSize, mostParts*usualPartSize + 1, mostParts * mostPartSize} {
		spans := spansOf(size)
		last := spans[len(spans)-1]
		if len(spans) > mostParts || last.offset+last.size != size || last.size > spans[0].size || spans[0].size > mostPartSize {
			t.Errorf("%d bytes make %d parts, from %+v to %+v", size, len(spans), spans[0], last)
		}
		for i, s := range spans[:len(spans)-1] {
			if s.size < leastPartSize || s != (partSpan{int32(i + 1), int64(i) * s.size, spans[0].size}) {
				t.Fatalf("%d bytes make the part %+v", size, s)
			}
		}
	}
	serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was sent", r.URL) })
	_, err := Stage(t.Context(), "s3://b/key", nil, mostParts*mostPartSize+1)
	wantError(t, err, "larger than S3 allows")
	_, err = Stage(t.Context(), "s3://b/"+strings.Repeat("é", 513), nil, 0)
	wantError(t, err, "its key has 1026 bytes")
}

func TestS3UploadFromAnOlderClaimCompletes(t *testing.T) {
	at := newRealStore(t).folder + "part"
	t.Setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_required")
	staged := stageText(t, at, "text")
	t.Setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_supported")
	var u Upload
	check(t, json.Unmarshal(fmt.Appendf(nil, `{"URL":%q,"ID":%q,"Mark":%q,"ETags":[%q]}`, at, staged.ID, staged.Mark, staged.ETags[0]), &u))
	check(t, u.Complete(t.Context()))
	wantContent(t, at, []byte("text"))
}

const completion = "<CompleteMultipartUploadResult><ETag>tag</ETag></CompleteMultipartUploadResult>"

func uploadOf(parts int) Upload {
	return Upload{URL: "s3://b/key", ID: "id", Mark: "mark", ETags: slices.Repeat([]string{"tag"}, parts)}
}

func TestSlowCompletionIsAwaited(t *testing.T) {
	const timeout = 800 * time.Millisecond
	for name, c := range map[string]struct {
		parts   int
		filler  string
		ending  string
		wantErr error
	}{
		"spaces":             {1, " ", completion, nil},
		"spaces, then error": {1, " ", "<Error><Code>NoSuchUpload</Code></Error>", fs.ErrNotExist},
		"silence":            {mostParts, "", completion, nil},
	} {
		t.Run(name, func(t *testing.T) {
			serve(t, func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				if r.Method == http.MethodHead {
					w.WriteHeader(http.StatusNotFound)
					return
				}
				for range 25 {
					time.Sleep(timeout / 20)
					if c.filler != "" {
						fmt.Fprint(w, c.filler)
						_ = http.NewResponseController(w).Flush()
					}
				}
				fmt.Fprint(w, `<?xml version="1.0" encoding="UTF-8"?>`+c.ending)
			})
			setVariables(t, "MRT_S3_TIMEOUT="+timeout.String(), "AWS_MAX_ATTEMPTS=1")
			if err := uploadOf(c.parts).Complete(t.Context()); !errors.Is(err, c.wantErr) {
				t.Errorf("the completion ended with %v", err)
			}
		})
	}
}

func TestCompletionThatOutlivesItsRequestIsNotTakenForAborted(t *testing.T) {
	var posts atomic.Int32
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, _ = io.Copy(io.Discard, r.Body); {
		case r.Method == http.MethodPost && posts.Add(1) == 1:
			<-r.Context().Done()
		case r.Method == http.MethodHead && posts.Load() > 2:
			w.Header().Set("X-Amz-Meta-"+markName, "mark")
		default:
			s3test.Refusal(http.StatusNotFound, "NoSuchUpload")(w, r, nil)
		}
	})
	setVariables(t, "MRT_S3_TIMEOUT=300ms", "AWS_MAX_ATTEMPTS=10")
	check(t, uploadOf(1).Complete(t.Context()))
}

func TestCompletionUnderWayIsNotCutOff(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		time.Sleep(50 * time.Millisecond)
		fmt.Fprint(w, completion)
	})
	check(t, uploadOf(1).Complete(ctx))
}

func TestUploadThatHasLostItsPartsIsGone(t *testing.T) {
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch w.Header().Set("Server", "MinIO"); r.Method {
		case http.MethodGet:
			fmt.Fprint(w, "<R><Upload><Key>key</Key><UploadId>id</UploadId></Upload></R>") // listed, but with no parts
		case http.MethodPost:
			s3test.Refusal(http.StatusBadRequest, "InvalidPart")(w, r, nil)
		}
	})
	if pending, err := uploadOf(1).Pending(t.Context()); pending || err != nil {
		t.Errorf("pending is %v, %v", pending, err)
	}
	if err := uploadOf(1).Complete(t.Context()); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the completion ended with %v", err)
	}
}
