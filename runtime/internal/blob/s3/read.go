package s3

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// An Object is one version of an object, or a folder, whose URL ends in a slash.
type Object struct {
	URL      string
	Size     int64
	Modified time.Time
	ETag     string // without its quotes
	Archived bool   // it can be read only if it has been restored
}

func unquote(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func quote(etag string) *string {
	if etag == "" {
		return nil
	}
	return aws.String(`"` + etag + `"`)
}

func isArchive(class string) bool { return class == "GLACIER" || class == "DEEP_ARCHIVE" }

// Head looks up an object.
func Head(ctx context.Context, at string) (o Object, err error) {
	err = do(ctx, "read", at, func(r *call) error {
		out, err := r.head(ctx)
		if err == nil {
			o = Object{at, aws.ToInt64(out.ContentLength), aws.ToTime(out.LastModified), unquote(out.ETag), isArchive(string(out.StorageClass))}
		}
		return err
	})
	return o, err
}

// head asks again with a GET if it is refused, since only a reply with a body says why.
func (r *call) head(ctx context.Context) (*awss3.HeadObjectOutput, error) {
	out, err := r.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: r.bucket, Key: r.key})
	if status := statusOf(err); status == http.StatusBadRequest || status == http.StatusForbidden {
		got, explained := r.GetObject(ctx, &awss3.GetObjectInput{Bucket: r.bucket, Key: r.key, Range: aws.String("bytes=0-0")})
		if explained == nil {
			_ = got.Body.Close() // closing after a read can lose nothing
		} else if statusOf(explained) == status || isMisdirected(explained) {
			return nil, explained
		}
	}
	return out, err
}

// ReadAt fills p from an offset of an object, as [Copy] does. If an ETag is given, it fails with [request.ErrChanged]
// unless the object has that ETag.
func ReadAt(ctx context.Context, at, etag string, p []byte, offset int64) error {
	return read(ctx, at, etag, offset, int64(len(p)), func(body io.Reader) (int64, error) {
		n, err := io.ReadFull(body, p)
		p = p[n:]
		return int64(n), err
	})
}

// Copy writes a range of an object with one request. It fails with [request.ErrChanged] unless the object holds the
// whole range. A broken read resumes where it stopped.
func Copy(ctx context.Context, to io.Writer, at string, offset, size int64) error {
	out := &watchedWriter{Writer: to}
	err := read(ctx, at, "", offset, size, func(body io.Reader) (int64, error) {
		n, err := io.CopyN(out, body, size)
		size -= n
		if out.err != nil {
			return n, nil //nolint:nilerr // the writer failed, and not the store, so a retry would not help
		}
		return n, err
	})
	return cmp.Or(out.err, err)
}

type watchedWriter struct {
	io.Writer
	err error
}

func (w *watchedWriter) Write(p []byte) (n int, _ error) {
	n, w.err = w.Writer.Write(p)
	return n, w.err
}

// read calls consume with the body of each try, and consume returns how many bytes it took.
func read(ctx context.Context, at, etag string, offset, size int64, consume func(io.Reader) (int64, error)) error {
	if size == 0 {
		return nil
	}
	return do(ctx, "read", at, func(r *call) error {
		span := fmt.Sprintf("%d-%d", offset, offset+size-1)
		out, err := r.GetObject(ctx, &awss3.GetObjectInput{Bucket: r.bucket, Key: r.key, IfMatch: quote(etag), Range: aws.String("bytes=" + span)})
		if statusOf(err) == http.StatusRequestedRangeNotSatisfiable {
			return request.ErrChanged
		} else if err != nil {
			return err
		}
		defer func() { _ = out.Body.Close() }() // closing after a read can lose nothing
		// A store may ignore the condition or the range.
		whole := out.ContentRange == nil && offset == 0 && aws.ToInt64(out.ContentLength) >= size
		if etag != "" && unquote(out.ETag) != etag || !whole && !strings.HasPrefix(aws.ToString(out.ContentRange), "bytes "+span+"/") {
			return request.ErrChanged
		}
		n, err := consume(out.Body)
		size, offset, r.Progressed = size-n, offset+n, n > 0
		if err != nil {
			return fmt.Errorf("%w: %w", io.ErrUnexpectedEOF, err)
		}
		return nil
	})
}

// A Document is a small object, read whole.
type Document struct {
	Data []byte
	ETag string
	Age  time.Duration // by the store's own clock
}

// Get reads a whole object.
func Get(ctx context.Context, at string) (d Document, err error) {
	err = do(ctx, "read", at, func(r *call) error {
		out, err := r.GetObject(ctx, &awss3.GetObjectInput{Bucket: r.bucket, Key: r.key})
		if err != nil {
			return err
		}
		defer func() { _ = out.Body.Close() }() // closing after a read can lose nothing
		now, known := awsmiddleware.GetServerTime(out.ResultMetadata)
		if !known {
			now = time.Now()
		}
		d.ETag, d.Age = unquote(out.ETag), now.Sub(aws.ToTime(out.LastModified))
		d.Data, err = io.ReadAll(out.Body)
		return err
	})
	return d, err
}
