package blob

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/mrt/mrt/runtime/internal/disk"
)

func TestAFileWithNoRangesIsReadInAnyOrder(t *testing.T) {
	const size = 5 * keptHead
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Path == "/sized" {
			w.Header().Set("Content-Length", strconv.Itoa(size))
		}
		_, _ = w.Write(data)
	}))
	defer server.Close()
	for _, c := range []struct {
		name     string
		reads    []Span
		requests int64
		copied   bool
	}{
		{"sized", []Span{{0, 1024}, {0, 2 * keptHead}, {2 * keptHead, size + 9}}, 1, false},
		{"sized", []Span{{0, 1024}, {size - 8, size}, {4, size}}, 1, true},
		{"sized", []Span{{0, 3 * keptHead}, {keptHead - 1, keptHead + 1}, {0, size}}, 2, true},
		{"unsized", []Span{{0, size + 9}, {keptHead, 2 * keptHead}}, 1, true},
	} {
		store := At(t.Context(), disk.FS{}, server.URL)
		ref, err := store.Lookup(server.URL + "/" + c.name)
		if err != nil {
			t.Fatal(err)
		}
		requests.Store(0)
		file, _ := store.Open(ref)
		for _, span := range c.reads {
			p := make([]byte, span.End-span.Start)
			n, err := file.ReadAt(p, span.Start)
			if !bytes.Equal(p[:n], data[span.Start:min(span.End, size)]) || errors.Is(err, io.EOF) != (span.End > size) {
				t.Errorf("%+v: %v gave %d bytes, %v", c, span, n, err)
			}
		}
		if copied := file.(*download).kept != nil; file.Size() != size || requests.Load() != c.requests || copied != c.copied {
			t.Errorf("%+v: %d bytes in %d requests, copied: %t", c, file.Size(), requests.Load(), copied)
		}
		file.Release()
	}
}
