// Package s3test gives tests and benchmarks the store that .ci/with-s3 has started, and a proxy to put before it.
package s3test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// The store's one account, and its buckets. Anybody may read the second.
const (
	Key          = "test-key"
	Secret       = "test-secret"
	Bucket       = "data"
	PublicBucket = "public"
)

// KMSKey is the one key of MinIO's own KMS. SeaweedFS is started without any.
const KMSKey = "test-kms-key"

// IsMinIO reports which of the two stores is running.
func IsMinIO() bool { return os.Getenv("MRT_TEST_S3_STORE") == "minio" }

// ErrNoStore says that the process does not run under .ci/with-s3.
var ErrNoStore = errors.New("there is no S3 store: run this under .ci/with-s3")

// A Store reaches the store directly, and not through the code that is tested.
type Store struct {
	URL    *url.URL
	client *s3.Client
}

// Connect makes the buckets, and returns once the store takes large writes, which it does not at first.
func Connect(ctx context.Context) (*Store, error) {
	endpoint, err := url.Parse(os.Getenv("MRT_TEST_S3"))
	if err != nil || endpoint.Host == "" {
		return nil, ErrNoStore
	}
	s := &Store{endpoint, s3.New(s3.Options{
		BaseEndpoint: aws.String(endpoint.String()), UsePathStyle: true, Region: "us-east-1", RetryMaxAttempts: 8,
		Credentials: credentials.NewStaticCredentialsProvider(Key, Secret, ""),
	})}
	for _, bucket := range []string{Bucket, PublicBucket} {
		_, _ = s.client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &bucket}) // it may exist; the write will tell
		if err := s.Put(ctx, bucket, "warm-up", bytes.NewReader(make([]byte, 1<<20))); err != nil {
			return nil, err
		}
	}
	_, err = s.client.PutBucketPolicy(ctx, &s3.PutBucketPolicyInput{Bucket: aws.String(PublicBucket), Policy: aws.String(publicPolicy)})
	return s, err
}

const publicPolicy = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Principal": "*",
	"Action": ["s3:GetObject", "s3:ListBucket"], "Resource": ["arn:aws:s3:::public", "arn:aws:s3:::public/*"]}]}`

var connectOnce = sync.OnceValues(func() (*Store, error) { return Connect(context.Background()) })

// Need returns the store, or skips a test that does not run under .ci/with-s3.
func Need(t testing.TB) *Store {
	t.Helper()
	s, err := connectOnce()
	if errors.Is(err, ErrNoStore) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return s
}

// Variables make a program use an endpoint, and look nowhere else for its settings.
func Variables(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ACCESS_KEY_ID=" + Key, "AWS_SECRET_ACCESS_KEY=" + Secret, "AWS_REGION=us-east-1",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// MakeBucket makes another bucket. If it is locked, Object Lock retains each new version for a day.
func (s *Store) MakeBucket(ctx context.Context, name string, locked bool) error {
	if _, err := s.client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name, ObjectLockEnabledForBucket: &locked}); err != nil || !locked {
		return err
	}
	_, err := s.client.PutObjectLockConfiguration(ctx, &s3.PutObjectLockConfigurationInput{Bucket: &name, ObjectLockConfiguration: &types.ObjectLockConfiguration{
		ObjectLockEnabled: types.ObjectLockEnabledEnabled,
		Rule:              &types.ObjectLockRule{DefaultRetention: &types.DefaultRetention{Mode: types.ObjectLockRetentionModeGovernance, Days: aws.Int32(1)}},
	}})
	return err
}

// KeyOf returns the KMS key that an object of [Bucket] is encrypted with.
func (s *Store) KeyOf(ctx context.Context, key string) (string, error) {
	out, err := s.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: aws.String(Bucket), Key: &key})
	if err != nil {
		return "", err
	}
	return strings.TrimPrefix(aws.ToString(out.SSEKMSKeyId), "arn:aws:kms:"), nil
}

// Put writes an object.
func (s *Store) Put(ctx context.Context, bucket, key string, content io.ReadSeeker) error {
	_, err := s.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: content})
	return err
}

// Get copies an object of [Bucket].
func (s *Store) Get(ctx context.Context, key string, to io.Writer) error {
	out, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: aws.String(Bucket), Key: &key})
	if err != nil {
		return err
	}
	_, err = io.Copy(to, out.Body)
	return errors.Join(err, out.Body.Close())
}

// Delete removes an object of [Bucket].
func (s *Store) Delete(ctx context.Context, key string) error {
	_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: aws.String(Bucket), Key: &key})
	return err
}

// Keys lists the keys of [Bucket] under a prefix, without that prefix. It leaves out the empty objects that mark folders.
func (s *Store) Keys(ctx context.Context, prefix string) (keys []string, err error) {
	for pages := s3.NewListObjectsV2Paginator(s.client, &s3.ListObjectsV2Input{Bucket: aws.String(Bucket), Prefix: &prefix}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, o := range page.Contents {
			if key := *o.Key; key[len(key)-1] != '/' {
				keys = append(keys, key[len(prefix):])
			}
		}
	}
	return keys, nil
}

// Uploads is like Keys, for the multipart uploads that are neither completed nor aborted.
func (s *Store) Uploads(ctx context.Context, prefix string) (keys []string, err error) {
	uploads, err := s.uploads(ctx, prefix)
	for _, u := range uploads {
		keys = append(keys, (*u.Key)[len(prefix):])
	}
	return keys, err
}

// uploads lists the uploads of the whole bucket and filters them, since MinIO treats a prefix as a whole key.
func (s *Store) uploads(ctx context.Context, prefix string) ([]types.MultipartUpload, error) {
	page, err := s.client.ListMultipartUploads(ctx, &s3.ListMultipartUploadsInput{Bucket: aws.String(Bucket)})
	if err != nil {
		return nil, err
	} else if aws.ToBool(page.IsTruncated) {
		return nil, errors.New("the tests have left more uploads than one page lists")
	}
	return slices.DeleteFunc(page.Uploads, func(u types.MultipartUpload) bool { return !strings.HasPrefix(*u.Key, prefix) }), nil
}

// Abort aborts the uploads under a prefix.
func (s *Store) Abort(ctx context.Context, prefix string) error {
	uploads, err := s.uploads(ctx, prefix)
	for i := 0; err == nil && i < len(uploads); i++ {
		_, err = s.client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: aws.String(Bucket), Key: uploads[i].Key, UploadId: uploads[i].UploadId})
	}
	return err
}
