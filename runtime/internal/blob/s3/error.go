package s3

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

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

func isMissing(err error) bool {
	return statusOf(err) == http.StatusNotFound || codeOf(err) == "NoSuchUpload" || codeOf(err) == "InvalidPart"
}

func (c *client) refusal(verb, at string, err error) error {
	bucket, _ := split(at)
	e := &request.Error{URL: at, Lasting: true}
	switch code, status := codeOf(err), statusOf(err); {
	case errors.Is(err, request.ErrChanged), status == http.StatusPreconditionFailed:
		e.Kind, e.Problem = request.ErrChanged, "it has been replaced; submit again once nothing rewrites it"
	case code == "NoSuchBucket":
		e.Kind, e.Problem = ErrNoBucket, fmt.Sprintf("the bucket %q does not exist at %s; correct its name or AWS_ENDPOINT_URL, or create it", bucket, c.endpoint())
	case strings.HasPrefix(code, "KMS."), strings.HasPrefix(code, "kms:"): // MinIO sends one with a 404
		e.Problem = fmt.Sprintf("cannot %s it with its KMS key (%s); enable that key, or set MRT_S3_KMS_KEY to one in the bucket's region", verb, causeOf(err))
	case code == "NoSuchUpload", code == "InvalidPart":
		e.Kind, e.Problem = fs.ErrNotExist, fmt.Sprintf("its upload has been aborted, or has lost its parts (%s); run the job again", code)
	case isMissing(err):
		e.Kind, e.Problem = fs.ErrNotExist, "it does not exist"
	case isMisdirected(err):
		e.Problem = c.wrongRegion(bucket, err)
	case code == "InvalidObjectState":
		e.Problem = "it is archived, and cannot be read until it is restored; run aws s3api restore-object, or leave it out with input.exclude"
	case code == "InvalidAccessKeyId", code == "SignatureDoesNotMatch", code == "InvalidToken", code == "ExpiredToken":
		e.Problem = fmt.Sprintf("%s does not accept the credentials (%s); correct or renew AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or those of AWS_PROFILE", c.endpoint(), code)
	case code == "RequestTimeTooSkewed":
		e.Problem = "this machine's clock is too far from the store's; set it right"
	case status == http.StatusForbidden, code == "AccessDenied":
		e.Kind, e.Problem = request.ErrDenied, c.denial(verb, err)
	default:
		e.Problem, e.Lasting = fmt.Sprintf("cannot %s it at %s: %s", verb, c.endpoint(), causeOf(err)), status != 0
	}
	return e
}

func (c *client) wrongRegion(bucket string, err error) string {
	if c.options.BaseEndpoint == nil {
		return fmt.Sprintf("the region of the bucket %q cannot be found (%s); set AWS_REGION to it", bucket, causeOf(err))
	}
	return fmt.Sprintf("%s does not serve the bucket %q in this region (%s); set AWS_ENDPOINT_URL and AWS_REGION to the bucket's own, or unset the first for Amazon S3",
		c.endpoint(), bucket, causeOf(err))
}

func (c *client) denial(verb string, err error) string {
	if c.unsigned {
		return fmt.Sprintf("the public may not %s it, and no credentials are in use (%s); set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", verb, causeOf(err))
	}
	// Amazon's reply does not say that a bucket has Requester Pays.
	others := "for a public bucket, set AWS_NO_SIGN_REQUEST=true"
	if !c.settings.RequesterPays {
		others += "; for one with Requester Pays, MRT_S3_REQUESTER_PAYS=true"
	}
	return fmt.Sprintf("these credentials may not %s it (%s); grant that, or use others (%s)", verb, causeOf(err), others)
}

func (c *client) outage(verb, at string, o *request.Outage) error {
	remedy := "submit again to resume, or raise AWS_MAX_ATTEMPTS"
	if !o.Reached {
		remedy = "check AWS_ENDPOINT_URL and the network"
	}
	return &request.Error{URL: at, Problem: fmt.Sprintf("cannot %s it at %s in %d attempts (%s); %s", verb, c.endpoint(), o.Attempts, causeOf(o.Last), remedy)}
}

// causeOf returns an error's text without the wrapping that only repeats the request.
func causeOf(err error) string {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return "the profile's credential_process failed, or printed no credentials" // its error quotes what it printed
	}
	if e, ok := errors.AsType[smithy.APIError](err); ok {
		// Amazon's reason names the caller, the action, the resource and the kind of policy, so the limit on its length is generous.
		reply := responseOf(err)
		reason := strings.TrimSpace(e.ErrorMessage() + " " + reply.Header.Get(detailsHeader))
		return fmt.Sprintf("%s: %.800q", escape.Name(e.ErrorCode()), withoutCredentials(reason, reply.Request))
	}
	if e, ok := errors.AsType[*url.Error](err); ok {
		return e.Err.Error()
	}
	return err.Error()
}

const shortestSecret = 8

var credentialInHeader = regexp.MustCompile(`(?:Credential|Signature)=([^/, ]+)`)

// withoutCredentials removes from a store's text what it may have quoted of a request: the key's id, the signature and the token.
func withoutCredentials(text string, sent *http.Request) string {
	if sent == nil {
		return text
	}
	secrets := slices.Concat(sent.Header.Values("X-Amz-Security-Token"), sent.Header.Values("X-Amz-S3session-Token"))
	for _, found := range credentialInHeader.FindAllStringSubmatch(sent.Header.Get("Authorization"), -1) {
		secrets = append(secrets, found[1])
	}
	for _, secret := range secrets {
		// A short key id may be a plain word that also appears elsewhere in the text, so it is left alone.
		if len(secret) >= shortestSecret {
			text = strings.NewReplacer(secret, "[hidden]", url.QueryEscape(secret), "[hidden]").Replace(text)
		}
	}
	return text
}

func credentialsError(err error) error {
	return fmt.Errorf("the AWS credentials cannot be had (%s); check them with aws sts get-caller-identity, or renew them with aws sso login", causeOf(err))
}

func (c *client) endpoint() string {
	custom := c.options.BaseEndpoint
	if custom == nil {
		return "Amazon S3"
	}
	if u, err := url.Parse(*custom); err == nil && u.Host != "" {
		return u.Scheme + "://" + u.Host
	}
	return "AWS_ENDPOINT_URL, which should look like https://host:port"
}
