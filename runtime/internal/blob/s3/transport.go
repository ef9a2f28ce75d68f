package s3

import (
	"bytes"
	"context"
	"encoding/xml"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// A transport sends requests once they are signed.
type transport struct{ timed http.RoundTripper }

// newTransport keeps what the settings chose, such as AWS_CA_BUNDLE, and the library's rules for redirects.
func newTransport(chosen aws.HTTPClient, timeout time.Duration) transport {
	base, ok := chosen.(*awshttp.BuildableClient)
	if !ok {
		base = awshttp.NewBuildableClient()
	}
	tuned := base.WithTimeout(0).WithTransportOptions(func(t *http.Transport) { request.Tune(t, timeout) }).Freeze()
	return transport{request.Timed(roundTripper{tuned}, timeout)}
}

type roundTripper struct{ aws.HTTPClient }

func (t roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return t.Do(r) }

// signFewerHeaders keeps out of the signature the headers that no store needs signed. Google's front end and some proxies rewrite
// Accept-Encoding, which would break the signature.
func signFewerHeaders(stack *middleware.Stack) error {
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("SignLess",
		func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
			for _, name := range []string{"Accept-Encoding", "Amz-Sdk-Invocation-Id", "Amz-Sdk-Request"} {
				in.Request.(*smithyhttp.Request).Header.Del(name)
			}
			return next.HandleFinalize(ctx, in)
		}), "Signing", middleware.Before)
}

// Do asks for an object's bytes as they are stored, since sizes, ranges and ETags refer to those.
func (t transport) Do(r *http.Request) (*http.Response, error) {
	r.Header.Set("Accept-Encoding", "identity")
	reply, err := t.timed.RoundTrip(r)
	if err == nil && (r.Method == http.MethodGet || r.Method == http.MethodHead) && mayBeUnpacked(reply) {
		_ = reply.Body.Close() // closing after a read can lose nothing
		r = r.Clone(r.Context())
		r.Header.Set("Accept-Encoding", "gzip")
		reply, err = t.timed.RoundTrip(r)
	}
	if err == nil && reply.StatusCode >= http.StatusBadRequest {
		keepDetails(reply)
	}
	return reply, err
}

// mayBeUnpacked reports whether a reply may be Google's for an object that is stored with Content-Encoding: gzip. Unless gzip is
// accepted, Google decompresses such an object and ignores the range. A failed condition does not say how the object is stored, so
// it counts too. Accepting gzip from the start would let a proxy compress objects that are not compressed.
func mayBeUnpacked(reply *http.Response) bool {
	if reply.StatusCode == http.StatusPreconditionFailed {
		return reply.Header.Get("X-Guploader-Uploadid") != ""
	}
	return reply.Header.Get("X-Goog-Stored-Content-Encoding") == "gzip" && reply.Header.Get("Content-Encoding") != "gzip"
}

const (
	detailsHeader = "Mrt-Details"
	longestError  = 16 << 10
)

// keepDetails copies the XML element in which Google gives an error's reason into a header, since the library keeps only the headers.
func keepDetails(reply *http.Response) {
	var start bytes.Buffer
	var parsed struct{ Details string }
	if xml.NewDecoder(io.TeeReader(io.LimitReader(reply.Body, longestError), &start)).Decode(&parsed) == nil {
		reply.Header.Set(detailsHeader, parsed.Details)
	}
	reply.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(&start, reply.Body), reply.Body}
}
