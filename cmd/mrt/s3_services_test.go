package main

import (
	"net/http"
	"testing"

	"github.com/mrt/mrt/internal/s3test"
)

func TestS3JobInAFarBucketThatItPaysFor(t *testing.T) {
	t.Parallel()
	j := newCountingJob(t)
	j.proxy.Inject(func(int, string) s3test.Fault {
		return func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if r.Header.Get("X-Amz-Request-Payer") != "requester" {
				t.Errorf("%s %s is not paid for", r.Method, r.URL)
			}
			s3test.InRegion("eu-west-2")(w, r, store)
		}
	})
	cmd := j.command("submit", "--set", "runtime.scratch="+j.url()+"/scratch")
	cmd.Env = append(cmd.Env, "MRT_S3_REQUESTER_PAYS=true", "MRT_S3_TIMEOUT=20s")
	var key string
	if s3test.IsMinIO() {
		key = s3test.KMSKey
		cmd.Env = append(cmd.Env, "MRT_S3_KMS_KEY="+key)
	}
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	j.wantTidy(newCounts)
	for name := range newCounts {
		if got, err := j.KeyOf(t.Context(), j.prefix+"out/"+name); got != key || err != nil {
			t.Errorf("%s has the key %q, %v", name, got, err)
		}
	}
}
