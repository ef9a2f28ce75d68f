package s3

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/mrt/mrt/runtime/internal/blob/request"
)

// Settings are those for which the AWS CLI has no variable.
type Settings struct {
	Timeout       time.Duration
	KMSKey        string // encrypts what is written; if it is empty, the bucket's default applies
	RequesterPays bool
}

func readSettings() (s Settings, err error) {
	s.KMSKey = os.Getenv("MRT_S3_KMS_KEY")
	pays := os.Getenv("MRT_S3_REQUESTER_PAYS")
	if s.RequesterPays, err = strconv.ParseBool(cmp.Or(pays, "false")); err != nil {
		return s, fmt.Errorf("MRT_S3_REQUESTER_PAYS is %q; set it to true or false", pays)
	}
	s.Timeout, err = request.Timeout()
	return s, err
}

// encryption returns the encryption settings for a request that creates an object.
func (s Settings) encryption() (_ types.ServerSideEncryption, key *string) {
	if s.KMSKey == "" {
		return "", nil
	}
	return types.ServerSideEncryptionAwsKms, &s.KMSKey
}
