package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// Amazon takes up to 10,000 parts, of 5 MiB to 5 GiB but for the last, and keys of up to 1,024 bytes.
// R2 also wants all parts but the last to have one size.
const (
	mostParts     = 10_000
	usualPartSize = 16 << 20
	mostPartSize  = 5 << 30
	longestKey    = 1024
)

// markName is the metadata by which an object is known to have come from an upload.
const markName = "mrt-upload"

// sending bounds the parts in flight, across all uploads.
var sending = make(chan struct{}, request.Parallel)

// An Upload is an object that no reader sees until it is completed.
type Upload struct {
	URL, ID string
	Mark    string
	ETags   []string // the ETags of its parts
	CRCs    []string `json:",omitempty"` // the CRCs of its parts, if it was begun with that checksum
	// MayHaveDuplicate says that the request which began the upload was retried, and so may have begun a second one.
	MayHaveDuplicate bool `json:"-"`
}

type partSpan struct {
	number       int32 // from 1
	offset, size int64
}

// spansOf cuts an object into parts. An empty one has a single empty part.
func spansOf(size int64) (spans []partSpan) {
	each := max(usualPartSize, (size+mostParts-1)/mostParts)
	for offset := int64(0); offset < size || offset == 0; offset += each {
		spans = append(spans, partSpan{int32(len(spans) + 1), offset, min(each, size-offset)})
	}
	return spans
}

// An uploadedPart is what the store must be told about a part when the upload is completed.
type uploadedPart struct{ etag, crc string }

// Stage uploads size bytes without completing the upload. After an error the upload may remain in the store: see [Uploads].
func Stage(ctx context.Context, at string, from io.ReaderAt, size int64) (Upload, error) {
	return stage(ctx, at, size, func(ctx context.Context, u Upload, s partSpan) (uploadedPart, error) {
		return u.sendPart(ctx, s.number, payload{from, s.offset, s.size})
	})
}

func (u Upload) sendPart(ctx context.Context, number int32, p payload) (sent uploadedPart, err error) {
	err = do(ctx, "write", u.URL, func(r *call) error {
		sum, err := r.checksumOf(p)
		if err != nil {
			return err
		}
		out, err := r.UploadPart(ctx, &awss3.UploadPartInput{
			Bucket: r.bucket, Key: r.key, UploadId: &u.ID, PartNumber: &number,
			Body: p.open(), ContentLength: &p.size, ContentMD5: sum.md5, ChecksumCRC32: sum.crc,
		})
		if err != nil {
			return err
		}
		sent = uploadedPart{unquote(out.ETag), aws.ToString(sum.crc)}
		return unlessEmpty(out.ETag)
	})
	return sent, err
}

func stage(ctx context.Context, at string, size int64, send func(context.Context, Upload, partSpan) (uploadedPart, error)) (Upload, error) {
	u, spans := Upload{URL: at, Mark: rand.Text()}, spansOf(size)
	if _, key := split(at); len(key) > longestKey {
		return u, &request.Error{URL: at, Problem: fmt.Sprintf("its key has %d bytes, and S3 takes %d; choose a shorter path or output.folder", len(key), longestKey), Lasting: true}
	} else if spans[0].size > mostPartSize {
		return u, &request.Error{URL: at, Problem: "it is larger than S3 allows an object to be; set output.part_size", Lasting: true}
	}
	var tries int
	if err := do(ctx, "write", at, func(r *call) error {
		tries++
		in := &awss3.CreateMultipartUploadInput{Bucket: r.bucket, Key: r.key, Metadata: map[string]string{markName: u.Mark}}
		in.ServerSideEncryption, in.SSEKMSKeyId = r.client.settings.encryption()
		if in.ChecksumAlgorithm = r.client.algorithm(*r.bucket); in.ChecksumAlgorithm != "" {
			u.CRCs = make([]string, len(spans))
		}
		out, err := r.CreateMultipartUpload(ctx, in)
		if err != nil {
			return err
		}
		u.ID = aws.ToString(out.UploadId)
		return unlessEmpty(out.UploadId)
	}); err != nil {
		return u, err
	}
	u.MayHaveDuplicate, u.ETags = tries > 1, make([]string, len(spans))
	return u, request.Each(ctx, spans, func(ctx context.Context, s partSpan) error {
		sending <- struct{}{}
		defer func() { <-sending }()
		sent, err := send(ctx, u, s)
		u.ETags[s.number-1] = sent.etag
		if u.CRCs != nil {
			u.CRCs[s.number-1] = sent.crc
		}
		return err
	})
}

// unlessEmpty notices a reply that was cut short, which the library may take for a success.
func unlessEmpty(field *string) error {
	if aws.ToString(field) == "" {
		return io.ErrUnexpectedEOF
	}
	return nil
}

// Pending reports whether the upload can still be completed: it has been neither completed nor aborted, and has its parts.
func (u Upload) Pending(ctx context.Context) (bool, error) {
	var listed *awss3.ListPartsOutput
	switch err := do(ctx, "list the uploaded parts of", u.URL, func(r *call) (err error) {
		listed, err = r.ListParts(ctx, &awss3.ListPartsInput{Bucket: r.bucket, Key: r.key, UploadId: &u.ID, MaxParts: aws.Int32(1)})
		return err
	}); {
	case errors.Is(err, request.ErrDenied): // listing parts takes a permission that nothing else needs
	case err != nil:
		return false, unlessMissing(err)
	case len(listed.Parts) > 0 || isMinIO(listed.ResultMetadata): // MinIO goes on listing an upload that has lost its parts: see completionGrace
		return len(listed.Parts) > 0 || len(u.ETags) == 0, nil
	}
	// SeaweedFS returns an empty list of parts where other stores say that there is no such upload.
	uploads, err := Uploads(ctx, u.URL)
	return slices.ContainsFunc(uploads, func(other Upload) bool { return other.ID == u.ID }), err
}

// Abort drops what was uploaded.
func (u Upload) Abort(ctx context.Context) error {
	return unlessMissing(do(ctx, "abort an upload of", u.URL, func(r *call) error {
		_, err := r.AbortMultipartUpload(ctx, &awss3.AbortMultipartUploadInput{Bucket: r.bucket, Key: r.key, UploadId: &u.ID})
		return err
	}))
}
