package s3

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// A Depth says how much of a prefix is listed.
type Depth int

// The depths.
const (
	FirstKey Depth = iota // enough to know whether there is any
	OneLevel              // the objects and folders up to the next slash
	AllLevels
)

// List returns what starts with a prefix, in the order of the URLs.
func List(ctx context.Context, prefix string, depth Depth) ([]Object, error) {
	objects, _, err := ListFirst(ctx, prefix, depth, 0)
	return objects, err
}

// ListFirst is [List], but asks for no further page once it has enough objects, unless enough is 0. It reports whether there are more.
func ListFirst(ctx context.Context, prefix string, depth Depth, enough int) (objects []Object, more bool, err error) {
	if depth == FirstKey {
		enough = 1
	}
	bucket, key := split(prefix)
	// XML cannot hold every character that a key can.
	in := awss3.ListObjectsV2Input{Bucket: &bucket, EncodingType: types.EncodingTypeUrl}
	if depth == OneLevel {
		in.Delimiter = aws.String("/")
	}
	for {
		var page *awss3.ListObjectsV2Output
		if err := do(ctx, "list", prefix, func(r *call) error {
			return r.withPrefix(func(asked string) (err error) {
				in.Prefix, in.MaxKeys = &asked, nil
				if depth == FirstKey && asked == key {
					in.MaxKeys = aws.Int32(1)
				}
				if page, err = r.ListObjectsV2(ctx, &in); err == nil && page.IsTruncated == nil {
					return io.ErrUnexpectedEOF // the library takes an empty reply for an empty list
				}
				return err
			})
		}); err != nil {
			return nil, false, err
		}
		objects = append(objects, objectsOf(page, prefix)...)
		if !*page.IsTruncated || enough > 0 && len(objects) >= enough {
			slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.URL, b.URL) }) // a directory bucket lists in no order
			return objects, *page.IsTruncated, nil
		}
		if in.ContinuationToken = page.NextContinuationToken; aws.ToString(in.ContinuationToken) == "" {
			return nil, false, &request.Error{URL: prefix, Problem: "the store cut its listing short, and did not say where it goes on; it must support ListObjectsV2", Lasting: true}
		}
	}
}

// objectsOf returns the objects and folders of a page that start with a prefix.
func objectsOf(page *awss3.ListObjectsV2Output, prefix string) (objects []Object) {
	bucket, _ := split(prefix)
	for _, o := range page.Contents {
		at := listedURL(bucket, o.Key, page.EncodingType)
		objects = append(objects, Object{at, aws.ToInt64(o.Size), aws.ToTime(o.LastModified), unquote(o.ETag), isArchive(string(o.StorageClass))})
	}
	for _, folder := range page.CommonPrefixes {
		objects = append(objects, Object{URL: listedURL(bucket, folder.Prefix, page.EncodingType)})
	}
	return slices.DeleteFunc(objects, func(o Object) bool { return !strings.HasPrefix(o.URL, prefix) })
}

func listedURL(bucket string, key *string, encoding types.EncodingType) string {
	name := aws.ToString(key)
	if decoded, err := url.QueryUnescape(name); err == nil && encoding == types.EncodingTypeUrl {
		name = decoded
	}
	return Scheme + bucket + "/" + name
}

// withPrefix calls list with the call's key or, for a bucket that accepts only prefixes which end in a slash, with the key's folder.
// Directory buckets have that limit, but one behind a gateway may have any name, so the limit is also learned from a refusal.
func (r *call) withPrefix(list func(prefix string) error) error {
	folder := (*r.key)[:strings.LastIndexByte(*r.key, '/')+1]
	if folder == *r.key || r.state.wholeFolders.Load() {
		return list(folder)
	}
	err := list(*r.key)
	if code := codeOf(err); statusOf(err) == http.StatusBadRequest && (code == "InvalidRequest" || code == "InvalidArgument") {
		if err = list(folder); err == nil {
			r.state.wholeFolders.Store(true)
		}
	}
	return err
}

// Uploads lists the uploads that are neither completed nor aborted: those of one key or, if the URL ends in a slash, of all keys
// below it. The results can only be aborted, and not completed.
//
// On MinIO only the listing of one key is reliable, since it takes a prefix for a whole key. Given no prefix, MinIO lists the
// uploads that the answering server has begun since it started, so that listing is used for a folder.
func Uploads(ctx context.Context, at string) ([]Upload, error) {
	bucket, key := split(at)
	isFolder := key == "" || strings.HasSuffix(key, "/")
	uploads, byMinIO, err := listUploads(ctx, at)
	if isFolder && key != "" && len(uploads) == 0 && byMinIO {
		if uploads, _, err = listUploads(ctx, Scheme+bucket+"/"); errors.Is(err, request.ErrDenied) {
			return nil, nil
		}
	}
	return slices.DeleteFunc(uploads, func(u Upload) bool { return u.URL != at && (!isFolder || !strings.HasPrefix(u.URL, at)) }), err
}

// listUploads returns what the store lists for a prefix, which may be more, and whether the store is MinIO.
func listUploads(ctx context.Context, prefix string) (uploads []Upload, byMinIO bool, err error) {
	bucket, _ := split(prefix)
	in := awss3.ListMultipartUploadsInput{Bucket: &bucket}
	for {
		var page *awss3.ListMultipartUploadsOutput
		if err := do(ctx, "list the uploads of", prefix, func(r *call) error {
			return r.withPrefix(func(asked string) (err error) {
				in.Prefix = &asked
				page, err = r.ListMultipartUploads(ctx, &in)
				return err
			})
		}); err != nil {
			return nil, false, err
		}
		for _, u := range page.Uploads {
			uploads = append(uploads, Upload{URL: listedURL(bucket, u.Key, page.EncodingType), ID: aws.ToString(u.UploadId)})
		}
		stuck := aws.ToString(page.NextKeyMarker) == aws.ToString(in.KeyMarker) && aws.ToString(page.NextUploadIdMarker) == aws.ToString(in.UploadIdMarker)
		if !aws.ToBool(page.IsTruncated) || stuck {
			return uploads, isMinIO(page.ResultMetadata), nil
		}
		in.KeyMarker, in.UploadIdMarker = page.NextKeyMarker, page.NextUploadIdMarker
	}
}

func isMinIO(result middleware.Metadata) bool {
	reply, ok := awsmiddleware.GetRawResponse(result).(*smithyhttp.Response)
	return ok && strings.HasPrefix(reply.Header.Get("Server"), "MinIO")
}
