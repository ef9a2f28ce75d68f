package s3

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// A call is what one try of an operation has to work with.
type call struct {
	*awss3.Client
	*request.Try
	client      *client
	bucket, key *string
}

func (r *call) inRegion(o *awss3.Options) {
	if region, known := r.client.regions.Load(*r.bucket); known {
		o.Region = region.(string)
	}
}

// do runs an operation on a URL until it succeeds, fails for good or has used its attempts.
func do(ctx context.Context, verb, url string, operation func(*call) error) error {
	c, err := connect(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return &Error{URL: url, Problem: err.Error(), Lasting: true}
	}
	bucket, key := split(url)
	err = c.server.Do(ctx, isPassing, func(try *request.Try) error {
		r := &call{c.api, try, c, &bucket, &key}
		err := operation(r)
		if region := regionOf(err); region != "" && c.config.Region == "" {
			c.regions.Store(bucket, region)
			err = operation(r)
		}
		try.Answered = statusOf(err) != 0
		return err
	})
	switch outage, isOutage := errors.AsType[*request.Outage](err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case isOutage:
		return c.outage(verb, url, outage)
	}
	return c.refusal(verb, url, err)
}

// isPassing reports whether another try may go better.
func isPassing(err error) bool {
	switch codeOf(err) {
	case "InternalError", "ConditionalRequestConflict", "OperationAborted", "IncompleteBody":
		return true // the first may come inside a reply of 200
	}
	_, unparsed := errors.AsType[*smithy.DeserializationError](err)
	return unparsed || request.IsPassingStatus(statusOf(err)) || request.IsBroken(err) ||
		retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
}
