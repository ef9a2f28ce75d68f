package blob

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/mrt/mrt/internal/s3test"
	"github.com/mrt/mrt/runtime/internal/disk"
)

func testStore(t *testing.T) *s3test.Store {
	store := s3test.Need(t)
	for _, variable := range s3test.Variables(store.URL.String()) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return store
}

func TestADiskIsAStore(t *testing.T) { checkStore(t, t.TempDir()) }

func TestS3IsAStore(t *testing.T) {
	testStore(t)
	checkStore(t, "s3://"+s3test.Bucket+"/store-"+rand.Text())
}

func checkStore(t *testing.T, dir string) {
	s := At(t.Context(), disk.FS{}, dir)
	for _, put := range [][2]string{{"a", "a longer text"}, {"b", "gone"}, {"a", "0123456"}} {
		mustSucceed(t, s.Put(Join(dir, put[0]), strings.NewReader(put[1]), int64(len(put[1]))))
	}
	mustSucceed(t, errors.Join(s.Delete(Join(dir, "b"), Join(dir, "never")), s.Sweep(dir)))
	var entries []Entry
	for e, err := range s.Walk(dir) {
		mustSucceed(t, err)
		entries = append(entries, e)
	}
	var span strings.Builder
	mustSucceed(t, s.Copy(&span, Join(dir, "a"), Span{2, 5}))
	if !slices.Equal(entries, []Entry{{Name: "a", Size: 7}}) || span.String() != "234" {
		t.Errorf("it holds %v, and a span is %q", entries, span.String())
	}
	if s.Copy(&span, Join(dir, "a"), Span{2, 8}) == nil {
		t.Error("a span beyond the end was copied")
	}
	if _, err := s.Lookup(Join(dir, "b")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a deleted file gives %v", err)
	}
}
