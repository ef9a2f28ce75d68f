package s3

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// A completion's timeout is extended by its own length for every partsPerTimeout parts. Amazon sends spaces while it joins the
// parts, but another store may be silent.
const partsPerTimeout = 64

var errStillCompleting = errors.New("the store has not finished the completion that it was silent about")

// completionGrace is how long a completion that is under way outlives its context. MinIO drops its record of the parts
// before it makes the object, so a client that hangs up in between leaves neither.
const completionGrace = 5 * time.Second

// withGrace returns a context that ends a grace period after ctx does.
func withGrace(ctx context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return later, func() {
		stop()
		cancel()
	}
}

// Complete makes the object appear, and may be called again. It fails with [io/fs.ErrNotExist] if the upload was
// aborted, or has lost its parts.
func (u Upload) Complete(ctx context.Context) error {
	parts := make([]types.CompletedPart, len(u.ETags))
	for i, etag := range u.ETags {
		parts[i] = types.CompletedPart{PartNumber: aws.Int32(int32(i + 1)), ETag: quote(etag)}
		if i < len(u.CRCs) && u.CRCs[i] != "" {
			parts[i].ChecksumCRC32 = &u.CRCs[i]
		}
	}
	extended, cancel := withGrace(request.WithTimeoutFactor(ctx, 1+len(parts)/partsPerTimeout), completionGrace)
	defer cancel()
	var gaveUp bool // a request timed out, and the store may still be working on it
	return do(ctx, "write", u.URL, func(r *call) error {
		out, err := r.CompleteMultipartUpload(extended, &awss3.CompleteMultipartUploadInput{
			Bucket: r.bucket, Key: r.key, UploadId: &u.ID, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		})
		if err == nil {
			return unlessEmpty(out.ETag)
		}
		gaveUp = gaveUp || errors.Is(err, request.ErrSilent)
		if !isMissing(err) {
			return err
		}
		switch done, headErr := r.isFrom(ctx, u); {
		case done, headErr != nil:
			return headErr
		case gaveUp:
			return errStillCompleting
		}
		return err
	})
}

// Completed reports whether the object at the upload's URL came from it.
func (u Upload) Completed(ctx context.Context) (done bool, err error) {
	err = do(ctx, "read", u.URL, func(r *call) (err error) {
		done, err = r.isFrom(ctx, u)
		return err
	})
	return done, err
}

func (r *call) isFrom(ctx context.Context, u Upload) (bool, error) {
	out, err := r.head(ctx)
	if statusOf(err) == http.StatusNotFound {
		return false, nil
	}
	return err == nil && out.Metadata[markName] == u.Mark, err
}
