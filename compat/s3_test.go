//go:build !race

package compat

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/s3test"
)

// The release dies with its journal in the claim: before its first upload is completed, and after its last.
func TestS3ClaimOfAReleaseIsFinished(t *testing.T) {
	store := s3test.Need(t)
	forEachRelease(t, func(t *testing.T, r version) {
		if !r.hasPipelines() {
			t.Skip("the first release did not write to S3")
		}
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		proxy, err := store.NewProxy(0)
		must(err)
		t.Cleanup(proxy.Close)
		dir, out := t.TempDir(), strings.ToLower(rand.Text())+"/"
		spec := fmt.Sprintf("input = {paths = ['in'], format = 'keyvalue'}\nreduce.tasks = 1\noutput.path = 's3://%s/%s'\n", s3test.Bucket, out)
		must(errors.Join(os.WriteFile(filepath.Join(dir, "job.toml"), []byte(spec), 0o666), os.WriteFile(filepath.Join(dir, "in"), []byte("new\t1\n"), 0o666)))
		command := func(mrt string, args ...string) *exec.Cmd {
			cmd := exec.CommandContext(t.Context(), mrt, args...)
			cmd.Dir, cmd.Env = dir, append(s3test.Variables(proxy.URL), "MRT_CONFIG="+os.DevNull)
			return cmd
		}
		for _, fatal := range []string{"DELETE .*_SUCCESS", "DELETE .*part-r-00001"} {
			for name, text := range map[string]string{"_SUCCESS": "", "part-r-00000": "old", "part-r-00001": "old"} {
				must(store.Put(t.Context(), s3test.Bucket, out+name, strings.NewReader(text)))
			}
			dying, started := command(r.mrt, "submit", "--overwrite"), make(chan struct{})
			proxy.Inject(func(_ int, request string) s3test.Fault {
				if !regexp.MustCompile(fatal).MatchString(request) {
					return nil
				}
				return func(http.ResponseWriter, *http.Request, http.Handler) {
					<-started
					_ = dying.Process.Kill() // the test notices if it has not died
					panic(http.ErrAbortHandler)
				}
			})
			must(dying.Start())
			close(started)
			if dying.Wait() == nil {
				t.Fatalf("the release never asked for %s", fatal)
			}
			proxy.Inject(nil)
			if printed, err := command(current.mrt, "clean").CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, printed)
			}
			var part strings.Builder
			keys, err := store.Keys(t.Context(), out)
			must(errors.Join(err, store.Get(t.Context(), out+"part-r-00000", &part)))
			if !slices.Equal(keys, []string{"_SUCCESS", "_manifest.json", "part-r-00000"}) || part.String() != "new\t1\n" {
				t.Fatalf("after a kill at %s, the output has %q, and its part is %q", fatal, keys, part.String())
			}
			must(store.Delete(t.Context(), out+"_manifest.json"))
		}
	})
}
