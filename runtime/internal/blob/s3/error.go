package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/mrt/mrt/runtime/internal/blob/request"
	"github.com/mrt/mrt/runtime/internal/escape"
)

// ErrNoBucket is a kind of [request.Error].
var ErrNoBucket = errors.New("its bucket does not exist")

func responseOf(err error) *http.Response {
	if e, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && e.Response != nil && e.Response.Response != nil {
		return e.Response.Response
	}
	return &http.Response{}
}

func statusOf(err error) int { return responseOf(err).StatusCode }

func codeOf(err error) string {
	if e, ok := errors.AsType[smithy.APIError](err); ok {
		return e.ErrorCode()
	}
	return ""
}

// regionOf returns the bucket's region, if the error is that the request was for another.
func regionOf(err error) string {
	if status := statusOf(err); status == http.StatusMovedPermanently || status == http.StatusBadRequest && codeOf(err) == "AuthorizationHeaderMalformed" {
		return responseOf(err).Header.Get("X-Amz-Bucket-Region")
	}
	return ""
}

func (c *client) refusal(verb, at string, err error) error {
	bucket, _ := split(at)
	e := &Error{URL: at, Lasting: true}
	switch code, status := codeOf(err), statusOf(err); {
	case errors.Is(err, ErrChanged), status == http.StatusPreconditionFailed:
		e.Kind, e.Problem = ErrChanged, "it has been replaced; submit again once nothing rewrites it"
	case code == "NoSuchBucket":
		e.Kind, e.Problem = ErrNoBucket, fmt.Sprintf("the bucket %q does not exist at %s; correct its name or AWS_ENDPOINT_URL, or create it", bucket, c.endpoint())
	case status == http.StatusNotFound:
		e.Kind, e.Problem = fs.ErrNotExist, "it does not exist"
	case status == http.StatusMovedPermanently, code == "AuthorizationHeaderMalformed":
		e.Problem = fmt.Sprintf("the bucket %q is not in the region %s; set AWS_REGION to %s", bucket, c.api.Options().Region, cmp.Or(regionOf(err), "the bucket's own"))
	case code == "InvalidObjectState":
		e.Problem = "it is archived, and cannot be read until it is restored; run aws s3api restore-object, or leave it out with input.exclude"
	case code == "InvalidAccessKeyId", code == "SignatureDoesNotMatch", code == "InvalidToken", code == "ExpiredToken":
		e.Problem = fmt.Sprintf("%s does not accept the credentials (%s); correct or renew AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or those of AWS_PROFILE", c.endpoint(), code)
	case code == "RequestTimeTooSkewed":
		e.Problem = "this machine's clock is too far from the store's; set it right"
	case status == http.StatusForbidden && c.unsigned:
		e.Kind, e.Problem = ErrDenied, fmt.Sprintf("the public may not %s it, and no credentials are in use; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", verb)
	case status == http.StatusForbidden:
		e.Kind, e.Problem = ErrDenied, fmt.Sprintf("these credentials may not %s it; grant that, or use others (for a public bucket, set AWS_NO_SIGN_REQUEST=true)", verb)
	default:
		e.Problem, e.Lasting = fmt.Sprintf("cannot %s it at %s: %s", verb, c.endpoint(), causeOf(err)), status != 0
	}
	return e
}

func (c *client) outage(verb, at string, o *request.Outage) error {
	remedy := "submit again to resume, or raise AWS_MAX_ATTEMPTS"
	if !o.Reached {
		remedy = "check AWS_ENDPOINT_URL and the network"
	}
	return &Error{URL: at, Problem: fmt.Sprintf("cannot %s it at %s in %d attempts (%s); %s", verb, c.endpoint(), o.Attempts, causeOf(o.Last), remedy)}
}

// causeOf leaves out the layers that repeat the request.
func causeOf(err error) string {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return "the profile's credential_process failed, or printed no credentials" // its error quotes what it printed
	}
	if e, ok := errors.AsType[smithy.APIError](err); ok {
		return fmt.Sprintf("%s: %.200q", escape.Name(e.ErrorCode()), e.ErrorMessage())
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err.Error()
	}
	return err.Error()
}

func credentialsError(err error) error {
	return fmt.Errorf("the AWS credentials cannot be had (%s); check them with aws sts get-caller-identity, or renew them with aws sso login", causeOf(err))
}

func (c *client) endpoint() string {
	custom := c.api.Options().BaseEndpoint
	if custom == nil {
		return "Amazon S3"
	}
	if u, err := url.Parse(*custom); err == nil && u.Host != "" {
		return u.Scheme + "://" + u.Host
	}
	return "AWS_ENDPOINT_URL, which should look like https://host:port"
}
