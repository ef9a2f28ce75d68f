package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// Amazon takes up to 10,000 parts, of 5 MiB to 5 GiB but for the last, and keys of up to 1,024 bytes.
const (
	mostParts     = 10_000
	usualPartSize = 16 << 20
	mostPartSize  = 5 << 30
	longestKey    = 1024
)

// markName is the metadata by which an object is known to have come from an upload.
const markName = "mrt-upload"

// sending bounds the parts on their way, of all uploads together.
var sending = make(chan struct{}, Parallel)

// An Upload is an object that no reader sees until it is completed.
type Upload struct {
	URL, ID string
	Mark    string
	ETags   []string // of its parts
}

type span struct {
	number       int32 // from 1
	offset, size int64
}

// spansOf cuts an object into parts. An empty one has a single empty part.
func spansOf(size int64) (spans []span) {
	each := max(usualPartSize, (size+mostParts-1)/mostParts)
	for offset := int64(0); offset < size || offset == 0; offset += each {
		spans = append(spans, span{int32(len(spans) + 1), offset, min(each, size-offset)})
	}
	return spans
}

// Stage uploads so many bytes. After an error the upload may be left: see [Uploads].
func Stage(ctx context.Context, at string, from io.ReaderAt, size int64) (Upload, error) {
	return stage(ctx, at, size, func(ctx context.Context, r *call, id *string, s span) (*string, error) {
		out, err := r.UploadPart(ctx, &awss3.UploadPartInput{
			Bucket: r.bucket, Key: r.key, UploadId: id, PartNumber: &s.number, Body: io.NewSectionReader(from, s.offset, s.size), ContentLength: &s.size,
		}, r.inRegion)
		if err != nil {
			return nil, err
		}
		return out.ETag, nil
	})
}

// StageCopy is Stage from another object, whose bytes do not leave the store.
func StageCopy(ctx context.Context, at, from string, size int64) (Upload, error) {
	if size == 0 {
		return Stage(ctx, at, bytes.NewReader(nil), 0)
	}
	source := strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(strings.TrimPrefix(from, Scheme)))
	return stage(ctx, at, size, func(ctx context.Context, r *call, id *string, s span) (*string, error) {
		in := &awss3.UploadPartCopyInput{Bucket: r.bucket, Key: r.key, UploadId: id, PartNumber: &s.number, CopySource: &source}
		if s.size < size { // Amazon takes no range of a small object
			in.CopySourceRange = aws.String(fmt.Sprintf("bytes=%d-%d", s.offset, s.offset+s.size-1))
		}
		out, err := r.UploadPartCopy(ctx, in, r.inRegion)
		if err != nil || out.CopyPartResult == nil {
			return nil, err
		}
		return out.CopyPartResult.ETag, nil
	})
}

type partSender func(ctx context.Context, r *call, id *string, s span) (etag *string, err error)

func stage(ctx context.Context, at string, size int64, send partSender) (Upload, error) {
	u, spans := Upload{URL: at, Mark: rand.Text()}, spansOf(size)
	if _, key := split(at); len(key) > longestKey {
		return u, &Error{URL: at, Problem: fmt.Sprintf("its key has %d bytes, and S3 takes %d; choose a shorter path or output.folder", len(key), longestKey), Lasting: true}
	} else if spans[0].size > mostPartSize {
		return u, &Error{URL: at, Problem: "it is larger than S3 allows an object to be; set output.part_size", Lasting: true}
	}
	if err := do(ctx, "write", at, func(r *call) error {
		out, err := r.CreateMultipartUpload(ctx, &awss3.CreateMultipartUploadInput{Bucket: r.bucket, Key: r.key, Metadata: map[string]string{markName: u.Mark}}, r.inRegion)
		if err != nil {
			return err
		}
		u.ID = aws.ToString(out.UploadId)
		return unlessEmpty(out.UploadId)
	}); err != nil {
		return u, err
	}
	u.ETags = make([]string, len(spans))
	return u, Each(ctx, spans, func(ctx context.Context, s span) error {
		sending <- struct{}{}
		defer func() { <-sending }()
		return do(ctx, "write", at, func(r *call) error {
			etag, err := send(ctx, r, &u.ID, s)
			if err != nil {
				return err
			}
			u.ETags[s.number-1] = unquote(etag)
			return unlessEmpty(etag)
		})
	})
}

// unlessEmpty notices a reply that was cut short, which the library may take for a success.
func unlessEmpty(field *string) error {
	if aws.ToString(field) == "" {
		return io.ErrUnexpectedEOF
	}
	return nil
}

// Complete makes the object appear, and may be called again. It fails with [fs.ErrNotExist] if the upload was aborted.
func (u Upload) Complete(ctx context.Context) error {
	parts := make([]types.CompletedPart, len(u.ETags))
	for i, etag := range u.ETags {
		parts[i] = types.CompletedPart{PartNumber: aws.Int32(int32(i + 1)), ETag: quote(etag)}
	}
	err := do(ctx, "write", u.URL, func(r *call) error {
		out, err := r.CompleteMultipartUpload(ctx, &awss3.CompleteMultipartUploadInput{
			Bucket: r.bucket, Key: r.key, UploadId: &u.ID, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
		}, r.inRegion)
		if err != nil {
			return err
		}
		return unlessEmpty(out.ETag)
	})
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if done, headErr := u.Completed(ctx); done || headErr != nil {
		return headErr
	}
	return err
}

// Completed reports whether the object at the upload's URL came from it.
func (u Upload) Completed(ctx context.Context) (done bool, err error) {
	err = do(ctx, "read", u.URL, func(r *call) error {
		out, err := r.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: r.bucket, Key: r.key}, r.inRegion)
		done = err == nil && out.Metadata[markName] == u.Mark
		return err
	})
	return done, unlessMissing(err)
}

// Pending reports whether the upload is neither completed nor aborted.
func (u Upload) Pending(ctx context.Context) (pending bool, err error) {
	err = do(ctx, "list the uploaded parts of", u.URL, func(r *call) error {
		out, err := r.ListParts(ctx, &awss3.ListPartsInput{Bucket: r.bucket, Key: r.key, UploadId: &u.ID, MaxParts: aws.Int32(1)}, r.inRegion)
		pending = err == nil && len(out.Parts) > 0
		return err
	})
	if pending || err != nil {
		return pending, unlessMissing(err)
	}
	// SeaweedFS lists no parts, where others say that there is no such upload.
	uploads, err := Uploads(ctx, u.URL)
	return slices.ContainsFunc(uploads, func(listed Upload) bool { return listed.ID == u.ID }), err
}

// Abort drops what was uploaded.
func (u Upload) Abort(ctx context.Context) error {
	return unlessMissing(do(ctx, "abort an upload of", u.URL, func(r *call) error {
		_, err := r.AbortMultipartUpload(ctx, &awss3.AbortMultipartUploadInput{Bucket: r.bucket, Key: r.key, UploadId: &u.ID}, r.inRegion)
		return err
	}))
}
