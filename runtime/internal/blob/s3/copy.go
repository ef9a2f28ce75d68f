package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
)

var errCannotCopy = errors.New("the store does not copy between these buckets")

// relaying bounds the parts that pass through this process, each of which is held in memory.
var relaying = make(chan struct{}, 4)

// StageCopy is [Stage] from another object. The bytes pass through this process only if the store refuses to copy between two
// buckets, as Amazon does between regions for a request that comes through a VPC endpoint.
func StageCopy(ctx context.Context, at, from string, size int64) (Upload, error) {
	if size == 0 {
		return Stage(ctx, at, bytes.NewReader(nil), 0)
	}
	return stage(ctx, at, size, func(ctx context.Context, u Upload, s partSpan) (uploadedPart, error) {
		copied, err := u.copyPart(ctx, s, from, size)
		if !errors.Is(err, errCannotCopy) {
			return copied, err
		}
		relaying <- struct{}{}
		defer func() { <-relaying }()
		data := make([]byte, s.size)
		if err := ReadAt(ctx, from, "", data, s.offset); err != nil {
			return uploadedPart{}, err
		}
		return u.sendPart(ctx, s.number, payload{bytes.NewReader(data), 0, s.size})
	})
}

// copyPart makes a part from a span of an object of the given size.
func (u Upload) copyPart(ctx context.Context, s partSpan, from string, size int64) (copied uploadedPart, err error) {
	sourceBucket, _ := split(from)
	source := strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(strings.TrimPrefix(from, Scheme)))
	var refused bool
	err = do(ctx, "write", u.URL, func(r *call) error {
		in := &awss3.UploadPartCopyInput{Bucket: r.bucket, Key: r.key, UploadId: &u.ID, PartNumber: &s.number, CopySource: &source}
		if s.size < size { // Amazon takes no range of an object of 5 MB or less
			in.CopySourceRange = aws.String(fmt.Sprintf("bytes=%d-%d", s.offset, s.offset+s.size-1))
		}
		out, err := r.UploadPartCopy(ctx, in)
		refused = sourceBucket != *r.bucket && slices.Contains([]int{http.StatusBadRequest, http.StatusForbidden, http.StatusNotImplemented}, statusOf(err))
		if err != nil {
			return err
		}
		if result := out.CopyPartResult; result != nil {
			copied = uploadedPart{unquote(result.ETag), aws.ToString(result.ChecksumCRC32)}
		}
		return unlessEmpty(&copied.etag)
	})
	if refused {
		return uploadedPart{}, errCannotCopy
	}
	return copied, err
}
