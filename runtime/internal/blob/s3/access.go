package s3

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// Access is what a process with no settings of its own needs to reach the store as this one does.
type Access struct {
	Endpoint, Region string
	Attempts         int
	Checksums        aws.RequestChecksumCalculation
	Settings         Settings
	Unsigned         bool
	Credentials      aws.Credentials // empty if the process has an identity of its own
	Roots            string          // certificates, which a small image lacks
}

// Delegate returns this process's access. Its credentials are renewed when they are about to expire, so call it regularly.
func Delegate(ctx context.Context, withCredentials bool) (a Access, err error) {
	c, err := connect(ctx)
	if err != nil {
		return a, err
	}
	a = Access{
		Endpoint: aws.ToString(c.options.BaseEndpoint), Region: c.config.Region, Attempts: c.server.Attempts,
		Checksums: c.config.RequestChecksumCalculation, Settings: c.settings, Unsigned: c.unsigned && withCredentials, Roots: roots(),
	}
	if withCredentials && !c.unsigned {
		if a.Credentials, err = c.config.Credentials.Retrieve(ctx); err != nil {
			return a, credentialsError(err)
		}
	}
	return a, nil
}

var roots = request.Roots("AWS_CA_BUNDLE")

var adopted atomic.Pointer[Access]

// Adopt sets this process's access before its first request, or renews its credentials. They stay in memory, so no
// child process inherits them.
func Adopt(a Access) { adopted.Store(&a) }

// options returns the options that replace the usual AWS settings. A nil Access changes nothing.
func (a *Access) options() (options []func(*config.LoadOptions) error) {
	if a == nil {
		return nil
	}
	options = append(options, config.WithRegion(a.Region), config.WithBaseEndpoint(a.Endpoint), config.WithRetryMaxAttempts(a.Attempts),
		config.WithRequestChecksumCalculation(a.Checksums))
	if a.Roots != "" {
		options = append(options, config.WithCustomCABundle(strings.NewReader(a.Roots)))
	}
	if a.Credentials.HasKeys() {
		options = append(options, config.WithCredentialsProvider(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			latest := adopted.Load().Credentials
			latest.CanExpire, latest.Expires = true, time.Now() // so that the library asks each time
			return latest, nil
		})))
	}
	return options
}
