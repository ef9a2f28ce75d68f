package s3

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// A bucketState is what a client has learned about a bucket.
type bucketState struct {
	api          atomic.Pointer[awss3.Client] // the client for the bucket's region
	wholeFolders atomic.Bool                  // it lists only prefixes that end in a slash
}

func (c *client) stateOf(bucket string) *bucketState {
	known, ok := c.buckets.Load(bucket)
	if !ok {
		state := new(bucketState)
		state.api.Store(c.apiFor(bucket, cmp.Or(regionInName(bucket), c.config.Region)))
		state.wholeFolders.Store(isDirectoryBucket(bucket))
		known, _ = c.buckets.LoadOrStore(bucket, state)
	}
	return known.(*bucketState)
}

// apiFor makes a whole client, since the library would open a directory bucket's session in the client's region
// even if the request named another.
func (c *client) apiFor(bucket, region string) *awss3.Client {
	return awss3.New(c.options, func(o *awss3.Options) {
		o.Region = region
		if c.settings.RequesterPays && !isDirectoryBucket(bucket) {
			o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
		}
	})
}

// isDirectoryBucket recognizes the names of directory buckets, and of their access points.
func isDirectoryBucket(name string) bool {
	return strings.HasSuffix(name, "--x-s3") || strings.HasSuffix(name, "--xa-s3")
}

var (
	zoneInName = regexp.MustCompile(`--([a-z]{2})([ns][ew]?|[ewc])(\d+)(?:-[a-z0-9]+)+--xa?-s3$`)
	directions = strings.NewReplacer("n", "north", "s", "south", "e", "east", "w", "west", "c", "central")
)

// regionInName returns us-west-2 for a directory bucket in the zone usw2-az1. Such a bucket's host name has both the zone and the
// region, so with the wrong region there is no server that could name the right one.
func regionInName(bucket string) string {
	zone := zoneInName.FindStringSubmatch(bucket)
	if zone == nil {
		return ""
	}
	return zone[1] + "-" + directions.Replace(zone[2]) + "-" + zone[3]
}

const regionHeader = "X-Amz-Bucket-Region"

// isMisdirected reports whether a request may have failed because it was for the wrong region.
func isMisdirected(err error) bool {
	switch statusOf(err) {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect:
		return true
	}
	return slices.Contains([]string{"AuthorizationHeaderMalformed", "IllegalLocationConstraintException"}, codeOf(err))
}

// followRegion moves the call, and all later ones, to the bucket's region. It reports whether the error led to another region.
func (r *call) followRegion(ctx context.Context, err error) bool {
	if !isMisdirected(err) {
		return false
	}
	region := responseOf(err).Header.Get(regionHeader)
	if region == "" {
		// Amazon answers this request with the bucket's region, from any region and to any caller.
		out, err := r.HeadBucket(ctx, &awss3.HeadBucketInput{Bucket: r.bucket})
		region = responseOf(err).Header.Get(regionHeader)
		if err == nil {
			region = aws.ToString(out.BucketRegion)
		}
	}
	if !smithyhttp.ValidHostLabel(region) || region == r.Options().Region {
		return false
	}
	r.Client = r.client.apiFor(*r.bucket, region)
	r.state.api.Store(r.Client)
	return true
}
