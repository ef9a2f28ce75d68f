// Package s3 talks to Amazon S3, and to stores like it. It is set up as the AWS CLI is, tries again where that
// may help, and puts refusals in a user's words. An object is named by its URL, whose key has no escapes.
package s3

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

// Scheme starts the URL of an object.
const Scheme = "s3://"

const (
	defaultAttempts = 10
	defaultStall    = 20 * time.Second
	idleConnections = 512
)

// split returns the bucket and the key of a URL.
func split(url string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(url, Scheme), "/")
	return bucket, key
}

type client struct {
	api      *awss3.Client
	config   aws.Config
	attempts int
	unsigned bool
	regions  sync.Map    // of buckets, if the user has set none
	answered atomic.Bool // the endpoint is there, so a refused connection is an outage and no typing mistake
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
	stall, err := time.ParseDuration(cmp.Or(os.Getenv("MRT_S3_TIMEOUT"), defaultStall.String()))
	if err != nil || stall <= 0 {
		return nil, fmt.Errorf("MRT_S3_TIMEOUT is %q; set it to a time such as 45s", os.Getenv("MRT_S3_TIMEOUT"))
	}
	access := adopted.Load()
	// Credentials are renewed early, so that those which a worker was given last until it gets the next.
	early := config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 2 * time.Minute })
	loaded, err := config.LoadDefaultConfig(ctx, append(access.options(), early, config.WithLogger(logging.Nop{}))...)
	if err != nil {
		return nil, fmt.Errorf("the AWS settings cannot be loaded (%w); check AWS_PROFILE and ~/.aws/config", err)
	}
	c := &client{config: loaded, attempts: cmp.Or(loaded.RetryMaxAttempts, defaultAttempts)}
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
		o.HTTPClient = httpClient(loaded.HTTPClient, stall)
		if c.unsigned {
			o.Credentials = nil
		}
	})
	return c, nil
}

// httpClient keeps what the settings chose, such as AWS_CA_BUNDLE.
func httpClient(chosen aws.HTTPClient, stall time.Duration) aws.HTTPClient {
	base, ok := chosen.(*awshttp.BuildableClient)
	if !ok {
		base = awshttp.NewBuildableClient()
	}
	return base.WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConns, t.MaxIdleConnsPerHost, t.IdleConnTimeout = idleConnections, idleConnections, stall/2
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: stall}).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return impatientConn{conn, stall}, nil
		}
	}).Freeze()
}

// An impatientConn fails once no byte has passed either way for some time, however long the whole request takes.
type impatientConn struct {
	net.Conn
	stall time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // it fails only once closed
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall))
	return c.Conn.Write(p)
}
