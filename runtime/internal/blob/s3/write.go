package s3

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// Put writes an object of the given size, replacing any that exists.
func Put(ctx context.Context, at string, from io.ReaderAt, size int64) error {
	if size > usualPartSize {
		u, err := Stage(ctx, at, from, size)
		if err != nil {
			return err
		}
		return u.Complete(ctx)
	}
	return do(ctx, "write", at, func(r *call) error {
		_, err := r.put(ctx, payload{from, 0, size}, awss3.PutObjectInput{})
		return err
	})
}

// put sends a write. The input needs to hold only its conditions.
func (r *call) put(ctx context.Context, p payload, in awss3.PutObjectInput) (*awss3.PutObjectOutput, error) {
	sum, err := r.checksumOf(p)
	if err != nil {
		return nil, err
	}
	in.Bucket, in.Key, in.Body, in.ContentLength = r.bucket, r.key, p.open(), &p.size
	in.ContentMD5, in.ChecksumCRC32 = sum.md5, sum.crc
	in.ServerSideEncryption, in.SSEKMSKeyId = r.client.settings.encryption()
	return r.PutObject(ctx, &in)
}

// Replace writes a small object if it still has the old ETag or, if that is empty, if it does not exist. Otherwise it fails with
// [request.ErrChanged]. No other writer may have the same data, since the data is how a write whose reply was lost is recognized.
func Replace(ctx context.Context, at, old string, data []byte) (etag string, err error) {
	var retried bool
	err = do(ctx, "write", at, func(r *call) error {
		in := awss3.PutObjectInput{IfMatch: quote(old)}
		retried = r.IsRetry
		if old == "" {
			in.IfNoneMatch = aws.String("*")
		}
		out, err := r.put(ctx, payload{bytes.NewReader(data), 0, int64(len(data))}, in)
		if err == nil {
			etag = unquote(out.ETag)
		} else if codeOf(err) == "NoSuchKey" {
			return request.ErrChanged
		}
		return err
	})
	if retried && errors.Is(err, request.ErrChanged) {
		if now, err := Get(ctx, at); err == nil && bytes.Equal(now.Data, data) {
			return now.ETag, nil
		}
	}
	return etag, err
}

// Delete removes objects. A missing one is no error. It takes a request for each, since stores differ in what a batch must carry.
func Delete(ctx context.Context, urls ...string) error {
	return request.Each(ctx, urls, func(ctx context.Context, at string) error {
		return unlessMissing(do(ctx, "delete", at, func(r *call) error {
			_, err := r.DeleteObject(ctx, &awss3.DeleteObjectInput{Bucket: r.bucket, Key: r.key})
			return err
		}))
	})
}

// DeleteVersion removes an object unless it has been replaced. Not every store supports a conditional delete, so it checks the ETag first.
func DeleteVersion(ctx context.Context, at, etag string) error {
	now, err := Head(ctx, at)
	if err != nil || now.ETag != etag {
		return unlessMissing(err)
	}
	return Delete(ctx, at)
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
