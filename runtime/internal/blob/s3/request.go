package s3

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 10 * time.Second
	// unreachedAttempts is how often an endpoint that has never answered is tried.
	unreachedAttempts = 3
)

// A request is what one try of an operation has to work with.
type request struct {
	*awss3.Client
	bucket, key *string
	inRegion    func(*awss3.Options)
	isRetry     bool // an earlier try may have taken effect
	progressed  bool // set by a try whose work is kept, which earns the operation new attempts
}

// do runs an operation on a URL until it succeeds, fails for good or has used its attempts.
func do(ctx context.Context, verb, url string, try func(*request) error) error {
	c, err := connect(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return &Error{URL: url, Problem: err.Error(), Lasting: true}
	}
	bucket, key := split(url)
	r := &request{Client: c.api, bucket: &bucket, key: &key, inRegion: func(o *awss3.Options) {
		if region, known := c.regions.Load(bucket); known {
			o.Region = region.(string)
		}
	}}
	for attempt := 1; ; attempt++ {
		err := try(r)
		if err == nil || statusOf(err) != 0 {
			c.answered.Store(true)
		}
		if r.progressed {
			attempt = 1
		}
		switch region := regionOf(err); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case region != "" && c.config.Region == "" && attempt < c.attempts:
			c.regions.Store(bucket, region)
			continue
		case !isPassing(err):
			return c.refusal(verb, url, err)
		case attempt >= c.attempts, attempt >= unreachedAttempts && isUnreachable(err) && !c.answered.Load():
			return c.outage(verb, url, attempt, err)
		}
		pause := min(firstPause<<min(attempt-1, 10), longestPause)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
		r.isRetry, r.progressed = true, false
	}
}

// isPassing reports whether another try may go better.
func isPassing(err error) bool {
	status := statusOf(err)
	_, unparsed := errors.AsType[*smithy.DeserializationError](err)
	_, brokenOff := errors.AsType[*net.OpError](err)
	switch code := codeOf(err); {
	case status == http.StatusTooManyRequests, status >= 500 && status != http.StatusNotImplemented:
		return true
	case code == "InternalError", code == "ConditionalRequestConflict", code == "OperationAborted", code == "IncompleteBody":
		return true // the first may come inside a reply of 200
	case unparsed, brokenOff, errors.Is(err, io.ErrUnexpectedEOF):
		return true
	}
	return retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
}

func isUnreachable(err error) bool {
	_, unnamed := errors.AsType[*net.DNSError](err)
	return unnamed || errors.Is(err, syscall.ECONNREFUSED)
}
