package s3

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mrt/mrt/internal/s3test"
	"github.com/mrt/mrt/runtime/internal/blob/request"
)

func TestS3SignatureOutlivesGooglesFrontEnd(t *testing.T) {
	s := newRealStore(t)
	s.always(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		if accepted := r.Header.Get("Accept-Encoding"); accepted != "identity" {
			t.Errorf("%s accepts %q", r.URL, accepted)
		}
		r.Header.Set("Accept-Encoding", "identity,gzip(gfe)")
		store.ServeHTTP(w, r)
	})
	check(t, stageText(t, s.folder+"key", "text").Complete(t.Context()))
	wantContent(t, s.folder+"key", []byte("text"))
}

func TestObjectThatGoogleWouldUnpackIsReadAsStored(t *testing.T) {
	const stored = "packed bytes"
	for _, unpacked := range []int{http.StatusOK, http.StatusPreconditionFailed} {
		serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Guploader-Uploadid", "id")
			if r.Header.Get("Accept-Encoding") == "gzip" {
				w.Header().Set("ETag", `"tag"`)
				w.Header().Set("Content-Encoding", "gzip")
				if r.Method == http.MethodHead {
					w.Header().Set("Content-Length", fmt.Sprint(len(stored)))
				}
				http.ServeContent(w, r, "", time.Time{}, strings.NewReader(stored))
				return
			}
			if unpacked == http.StatusOK {
				w.Header().Set("X-Goog-Stored-Content-Encoding", "gzip")
			}
			w.WriteHeader(unpacked)
			fmt.Fprint(w, "the whole text, whatever range was asked for")
		})
		if o, err := Head(t.Context(), "s3://b/key"); o.Size != int64(len(stored)) || o.ETag != "tag" {
			t.Errorf("the object is %+v, %v", o, err)
		}
		got := make([]byte, 5)
		err := ReadAt(t.Context(), "s3://b/key", "tag", got, 7)
		if string(got) != "bytes" {
			t.Errorf("the range is %q, %v", got, err)
		}
		if err := ReadAt(t.Context(), "s3://b/key", "older", got, 7); !errors.Is(err, request.ErrChanged) {
			t.Errorf("the read of an older version ended with %v", err)
		}
	}
}

func TestDenialGivesItsReasonAndNoCredential(t *testing.T) {
	const token = "session/token+of=the-test"
	for name, reply := range map[string]string{
		"Amazon": "<Message>not authorized to perform: kms:Decrypt %s</Message>",
		"Google": "<Message>Access denied.</Message><Details>not authorized to perform: kms:Decrypt %s</Details>",
	} {
		t.Run(name, func(t *testing.T) {
			serve(t, func(w http.ResponseWriter, r *http.Request) {
				w.WriteHeader(http.StatusForbidden)
				fmt.Fprintf(w, "<Error><Code>AccessDenied</Code>"+reply+"<StringToSign>private</StringToSign></Error>",
					r.Header.Get("Authorization")+"\n"+r.Header.Get("X-Amz-Security-Token"))
			})
			t.Setenv("AWS_SESSION_TOKEN", token)
			_, headErr := Head(t.Context(), "s3://b/key")
			for _, err := range []error{headErr, Put(t.Context(), "s3://b/key", strings.NewReader("text"), 4)} {
				wantError(t, err, "kms:Decrypt", "Signature=[hidden]")
				for _, unwanted := range []string{token, s3test.Key, "private", "\n"} {
					if strings.Contains(err.Error(), unwanted) || !errors.Is(err, request.ErrDenied) {
						t.Errorf("the error is no denial, or has %q: %v", unwanted, err)
					}
				}
			}
		})
	}
}
