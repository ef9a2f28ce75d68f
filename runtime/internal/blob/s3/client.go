// Package s3 talks to Amazon S3, and to stores like it. It is set up as the AWS CLI is, tries again where that
// may help, and puts refusals in a user's words. An object is named by its URL, whose key has no escapes.
package s3

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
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
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// Scheme starts the URL of an object.
const Scheme = "s3://"

// split returns the bucket and the key of a URL.
func split(url string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(url, Scheme), "/")
	return bucket, key
}

type client struct {
	api          *awss3.Client
	config       aws.Config
	server       request.Server
	unsigned     bool
	regions      sync.Map // of buckets, if the user has set none
	wholeFolders sync.Map // has the buckets that have refused a prefix which ends within a name
}

// current is the client for the variables as they were last seen. A program that embeds mrt may change them between jobs.
var current struct {
	sync.Mutex
	variables []string
	client    *client
}

func connect(ctx context.Context) (_ *client, err error) {
	variables := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "AWS_") && !strings.HasPrefix(v, "MRT_S3_TIMEOUT=") })
	current.Lock()
	defer current.Unlock()
	if current.client == nil || !slices.Equal(variables, current.variables) {
		current.variables = variables
		current.client, err = newClient(ctx)
	}
	return current.client, err
}

func newClient(ctx context.Context) (*client, error) {
	timeout, err := request.Timeout()
	if err != nil {
		return nil, err
	}
	access := adopted.Load()
	// Credentials are renewed early, so that those which a worker was given last until it gets the next.
	early := config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 2 * time.Minute })
	loaded, err := config.LoadDefaultConfig(ctx, append(access.options(), early, config.WithLogger(logging.Nop{}))...)
	if err != nil {
		return nil, fmt.Errorf("the AWS settings cannot be loaded (%w); check AWS_PROFILE and ~/.aws/config", err)
	}
	c := &client{config: loaded, server: request.Server{Attempts: loaded.RetryMaxAttempts}}
	if c.unsigned = strings.EqualFold(os.Getenv("AWS_NO_SIGN_REQUEST"), "true") || access != nil && access.Unsigned; !c.unsigned {
		_, err := loaded.Credentials.Retrieve(ctx)
		// The machine's own role is the last place to look, so a failure there means that there are no credentials.
		if c.unsigned = err != nil && ctx.Err() == nil && aws.IsCredentialsProvider(loaded.Credentials, (*ec2rolecreds.Provider)(nil)); err != nil && !c.unsigned {
			return nil, credentialsError(err)
		}
	}
	c.api = awss3.NewFromConfig(loaded, func(o *awss3.Options) {
		o.Region, o.UsePathStyle = cmp.Or(o.Region, "us-east-1"), o.BaseEndpoint != nil
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 // the library's retries end before a body is read
		// Many stores refuse the checksums that only Amazon has.
		o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1
		o.HTTPClient = httpClient(loaded.HTTPClient, timeout)
		if c.unsigned {
			o.Credentials = nil
		}
	})
	return c, nil
}

// httpClient keeps what the settings chose, such as AWS_CA_BUNDLE, and the library's rules for redirects.
func httpClient(chosen aws.HTTPClient, timeout time.Duration) aws.HTTPClient {
	base, ok := chosen.(*awshttp.BuildableClient)
	if !ok {
		base = awshttp.NewBuildableClient()
	}
	tuned := base.WithTransportOptions(func(t *http.Transport) { request.Tune(t, timeout) }).Freeze()
	return smithyhttp.ClientDoFunc(request.Timed(roundTripper{tuned}, timeout).RoundTrip)
}

type roundTripper struct{ aws.HTTPClient }

func (t roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return t.Do(r) }
