package web

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// A reply holds a file, or a part of it.
type reply struct {
	*http.Response
	isPart     bool
	start, end int64 // the range of a part
	size       int64 // the size of the whole file as it is sent, or -1
	gzipped    bool  // the server has compressed it, though it was asked not to
}

var errNoRange = errors.New("the server does not have the range")

// get asks at the address where the file was last found. That saves a redirect, which a hub such as Hugging Face would count as a
// request. If that fails it starts again from the original URL, since a signed URL expires.
func (f *File) get(ctx context.Context, try *request.Try, span string) (reply, error) {
	if err := f.host.awaitBackOff(ctx); err != nil {
		return reply{}, err
	}
	from := f.found.Load()
	response, at, err := f.client.get(ctx, from, span)
	if err == nil && response.StatusCode/100 == 4 && response.StatusCode != http.StatusTooManyRequests && from != f.url {
		discard(response)
		response, at, err = f.client.get(ctx, f.url, span)
	}
	if err != nil {
		f.found.Store(f.url)
		return reply{}, err
	}
	try.Answered = true
	r, err := f.replyOf(response, at, span)
	if err != nil {
		discard(response)
		at = f.url
	}
	f.found.Store(at)
	return r, err
}

func (f *File) replyOf(response *http.Response, from *url.URL, span string) (r reply, err error) {
	r = reply{Response: response, size: response.ContentLength}
	switch status := r.StatusCode; {
	case status == http.StatusRequestedRangeNotSatisfiable && span != "":
		return r, errNoRange
	case status == http.StatusPartialContent && span != "":
		r.isPart, r.size = true, -1
		// The size is a star if the server does not know it.
		if n, _ := fmt.Sscanf(r.Header.Get("Content-Range"), "bytes %d-%d/%d", &r.start, &r.end, &r.size); n < 2 {
			return r, errNoRange
		}
		r.end++
	case status != http.StatusOK && status != http.StatusNonAuthoritativeInfo:
		return r, f.statusError(response, from)
	}
	r.gzipped, err = f.mustDecode(r.Header.Get("Content-Encoding"))
	return r, err
}

// codings maps each Content-Encoding to the suffixes of files that are stored in it, and so must not be decoded.
var codings = map[string][]string{
	"gzip": {".gz", ".tgz", ".gzip"}, "br": {".br"}, "zstd": {".zst", ".zstd"}, "deflate": {".deflate", ".zz"}, "compress": {".z"},
}

// mustDecode reports whether the server has gzipped the file. It ignores words that are no coding, such as the
// "utf-8" that some uploads have.
func (f *File) mustDecode(header string) (decode bool, _ error) {
	for word := range strings.SplitSeq(strings.ToLower(header), ",") {
		coding := strings.TrimPrefix(strings.TrimSpace(word), "x-")
		suffixes, isCoding := codings[coding]
		switch {
		case !isCoding, slices.Contains(suffixes, strings.ToLower(path.Ext(f.url.Path))):
		case coding == "gzip" && !decode:
			decode = true
		default:
			return false, refusal(fmt.Sprintf("the server sends it with Content-Encoding %.40q, though it was asked for none; download it with curl --compressed", header))
		}
	}
	return decode, nil
}

// content returns the file's own bytes.
func (r reply) content() (io.Reader, error) {
	if r.gzipped {
		return gzip.NewReader(r.Body)
	}
	return r.Body, nil
}
