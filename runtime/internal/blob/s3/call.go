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
	state       *bucketState
	bucket, key *string
}

// do runs an operation on a URL until it succeeds, fails for good or has used its attempts.
func do(ctx context.Context, verb, url string, operation func(*call) error) error {
	c, err := connect(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return &request.Error{URL: url, Problem: err.Error(), Lasting: true}
	}
	bucket, key := split(url)
	state := c.stateOf(bucket)
	err = c.server.Do(ctx, isTransient, func(try *request.Try) error {
		r := &call{state.api.Load(), try, c, state, &bucket, &key}
		err := operation(r)
		if r.followRegion(ctx, err) {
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

// isTransient reports whether another try may succeed.
func isTransient(err error) bool {
	switch codeOf(err) {
	case "InternalError", "ConditionalRequestConflict", "OperationAborted", "IncompleteBody", "KMS.ThrottlingException":
		return true
	case "BadDigest", "XAmzContentSHA256Mismatch":
		return true // the body was damaged on its way
	case "NoSuchUpload", "InvalidPart", "EntityTooSmall", "AccessDenied":
		return false // a slow completion sends these inside a reply of 200, which the library takes for one of 500
	}
	_, unparsed := errors.AsType[*smithy.DeserializationError](err)
	return unparsed || errors.Is(err, errStillCompleting) || request.IsTransientStatus(statusOf(err)) || request.IsBroken(err) ||
		retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
}
