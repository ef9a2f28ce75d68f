// Package s3 talks to Amazon S3, and to stores like it. It is configured as the AWS CLI is, retries where that may help, and turns
// refusals into messages for the user. An object is named by its URL, whose key has no escapes.
package s3

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// Scheme starts the URL of an object.
const Scheme = "s3://"

// split returns the bucket and the key of a URL.
func split(url string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(url, Scheme), "/")
	return bucket, key
}

// firstRegion is where a bucket is first looked for, and where a role is assumed, if no region is set.
const firstRegion = "us-east-1"

type client struct {
	config   aws.Config
	settings Settings
	options  awss3.Options // what the requests to all buckets share
	server   request.Server
	unsigned bool
	buckets  sync.Map // of *bucketState, by name
}

// current is the client for the variables as they were last seen. A program that embeds mrt may change them between jobs.
var current struct {
	sync.Mutex
	variables []string
	client    *client
}

func connect(ctx context.Context) (_ *client, err error) {
	variables := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "AWS_") && !strings.HasPrefix(v, "MRT_S3_") })
	current.Lock()
	defer current.Unlock()
	if current.client == nil || !slices.Equal(variables, current.variables) {
		current.variables = variables
		current.client, err = newClient(ctx)
	}
	return current.client, err
}

func newClient(ctx context.Context) (*client, error) {
	settings, err := readSettings()
	access := adopted.Load()
	if access != nil {
		settings = access.Settings
	} else if err != nil {
		return nil, err
	}
	loaded, err := config.LoadDefaultConfig(ctx, append(access.options(),
		config.WithDefaultRegion(firstRegion),
		// Credentials are renewed early, so that those which a worker was given last until it gets the next.
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 2 * time.Minute }),
		// The requests that fetch credentials are small, so each is timed as a whole.
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(settings.Timeout)),
		config.WithLogger(logging.Nop{}),
	)...)
	if err != nil {
		return nil, fmt.Errorf("the AWS settings cannot be loaded (%w); check AWS_PROFILE and ~/.aws/config", err)
	}
	c := &client{config: loaded, settings: settings, server: request.Server{Attempts: loaded.RetryMaxAttempts}}
	c.unsigned = strings.EqualFold(os.Getenv("AWS_NO_SIGN_REQUEST"), "true") || access != nil && access.Unsigned
	if !c.unsigned {
		_, err := loaded.Credentials.Retrieve(ctx)
		// The machine's own role is the last place to look, so a failure there means that there are no credentials.
		c.unsigned = err != nil && ctx.Err() == nil && aws.IsCredentialsProvider(loaded.Credentials, (*ec2rolecreds.Provider)(nil))
		if err != nil && !c.unsigned {
			return nil, credentialsError(err)
		}
	}
	c.options = awss3.NewFromConfig(loaded, func(o *awss3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 // the library's retries do not cover the reading of a body
		// The library adds no checksums of its own: see checksum.
		o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1
		o.HTTPClient, o.APIOptions = newTransport(loaded.HTTPClient, settings.Timeout), append(o.APIOptions, signFewerHeaders)
		if c.unsigned {
			o.Credentials = nil
		}
	}).Options()
	return c, nil
}
