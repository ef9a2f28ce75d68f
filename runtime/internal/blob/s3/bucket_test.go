package s3

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mrt/mrt/internal/s3test"
)

func isSignedFor(r *http.Request, scope string) bool {
	return strings.Contains(r.Header.Get("Authorization"), "/"+scope+"/")
}

func TestBucketIsFollowedToItsRegion(t *testing.T) {
	for name, elsewhere := range map[string]s3test.Fault{
		"moved":            s3test.Refusal(http.StatusMovedPermanently, "PermanentRedirect", regionHeader, "eu-west-1"),
		"moved, not where": s3test.Refusal(http.StatusMovedPermanently, "PermanentRedirect"),
		"wrongly signed":   s3test.Refusal(http.StatusBadRequest, "AuthorizationHeaderMalformed", regionHeader, "eu-west-1"),
		"opt-in region":    s3test.Refusal(http.StatusBadRequest, "IllegalLocationConstraintException"),
	} {
		for _, set := range []string{"", "us-west-2"} {
			t.Run(name+" from "+set, func(t *testing.T) {
				var misdirected atomic.Int32
				serve(t, func(w http.ResponseWriter, r *http.Request) {
					if r.URL.Path == "/far" {
						w.Header().Set(regionHeader, "eu-west-1")
					}
					if strings.HasPrefix(r.URL.Path, "/far") != isSignedFor(r, "eu-west-1") {
						misdirected.Add(1)
						elsewhere(w, r, nil)
					}
				})
				setVariables(t, "AWS_REGION="+set, "AWS_MAX_ATTEMPTS=1")
				_, err := Head(t.Context(), "s3://far/key")
				check(t, err)
				misdirected.Store(0)
				check(t, Delete(t.Context(), "s3://far/key", "s3://near/key"))
				if misdirected.Load() > 0 {
					t.Error("a later request went to the wrong region")
				}
			})
		}
	}
}

func TestEndpointThatNeverServesTheBucketIsNamed(t *testing.T) {
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		other := "eu-west-1"
		if isSignedFor(r, other) {
			other = "us-east-1"
		}
		s3test.InRegion(other)(w, r, nil)
	})
	wantError(t, Delete(t.Context(), "s3://far/key"), `does not serve the bucket "far"`, "AWS_ENDPOINT_URL")
}

func TestRoleNeedsNoRegion(t *testing.T) {
	dir := t.TempDir()
	token, profiles := filepath.Join(dir, "token"), filepath.Join(dir, "config")
	check(t, os.WriteFile(token, []byte("token"), 0o600))
	const role = "arn:aws:iam::123456789012:role/etl"
	check(t, os.WriteFile(profiles, []byte("[profile base]\naws_access_key_id = a\naws_secret_access_key = b\n[profile role]\nsource_profile = base\nrole_arn = "+role), 0o600))
	for action, variables := range map[string][]string{
		"AssumeRole":                {"AWS_CONFIG_FILE=" + profiles, "AWS_PROFILE=role"},
		"AssumeRoleWithWebIdentity": {"AWS_WEB_IDENTITY_TOKEN_FILE=" + token, "AWS_ROLE_ARN=" + role},
	} {
		t.Run(action, func(t *testing.T) {
			var calls atomic.Int32
			serve(t, func(w http.ResponseWriter, r *http.Request) {
				switch {
				case r.FormValue("Action") == action && calls.Add(1) == 1:
					<-r.Context().Done() // a stall is tried again here too
				case r.FormValue("Action") == action:
					fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>of-role</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
						<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></%[1]sResult></%[1]sResponse>`, action)
				case !strings.Contains(r.Header.Get("Authorization"), "Credential=of-role/"):
					s3test.Refusal(http.StatusForbidden, "AccessDenied")(w, r, nil)
				}
			})
			setVariables(t, append(variables, "AWS_REGION=", "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "MRT_S3_TIMEOUT=300ms")...)
			check(t, Delete(t.Context(), "s3://b/key"))
		})
	}
}

func TestRegionInName(t *testing.T) {
	for name, want := range map[string]string{
		"a--use1-az4--x-s3": "us-east-1", "a--b--apne1-az1--x-s3": "ap-northeast-1", "a--aps1-az3--xa-s3": "ap-south-1", "a--euc1-az1--x-s3": "eu-central-1",
		"a--usw2-lax1-az1--x-s3": "us-west-2", "a--usgw1-az1--x-s3": "", "a--use1-az4": "",
	} {
		if got := regionInName(name); got != want {
			t.Errorf("%s is in %q", name, got)
		}
	}
}

func endsWithinAName(r *http.Request) bool {
	prefix := r.URL.Query().Get("prefix")
	return prefix != "" && !strings.HasSuffix(prefix, "/")
}

// The proxy enforces what Amazon documents of a directory bucket, and keeps its objects in an ordinary one.
func TestS3DirectoryBucket(t *testing.T) {
	const name = "fast--usw2-az1--x-s3"
	s := newRealStore(t)
	t.Setenv("MRT_S3_REQUESTER_PAYS", "true")
	s.always(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		query, source := r.URL.Query(), r.Header.Get("X-Amz-Copy-Source")
		switch {
		case !isSignedFor(r, "us-west-2/s3express"), r.Header.Get("Content-Md5") != "", r.Header.Get("X-Amz-Request-Payer") != "", endsWithinAName(r),
			!query.Has("session") && source == "" && r.Header.Get("X-Amz-S3session-Token") != "token",
			hasPayload(r) && r.Header.Get("X-Amz-Checksum-Crc32") == "",
			r.Method == http.MethodPost && query.Has("uploads") && r.Header.Get("X-Amz-Checksum-Algorithm") != "CRC32",
			r.Method == http.MethodPost && query.Has("uploadId") && bytes.Count(body, []byte("<Part>")) != bytes.Count(body, []byte("<ChecksumCRC32>")):
			t.Errorf("a directory bucket refuses %s %s with %v", r.Method, r.URL, r.Header)
		case query.Has("session"):
			fmt.Fprint(w, `<CreateSessionResult><Credentials><AccessKeyId>a</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
				<SessionToken>token</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></CreateSessionResult>`)
			return
		}
		r.URL.Path, r.URL.RawPath = strings.Replace(r.URL.Path, name, s3test.Bucket, 1), ""
		if err := s3test.Sign(r); err != nil {
			t.Error(err)
		}
		store.ServeHTTP(w, r)
	})
	folder, content := strings.Replace(s.folder, s3test.Bucket, name, 1), twoParts()
	check(t, Put(t.Context(), folder+"large", bytes.NewReader(content), int64(len(content))))
	check(t, Put(t.Context(), folder+"small", strings.NewReader("text"), 4))
	wantContent(t, folder+"large", content)
	wantContent(t, folder+"small", []byte("text"))
}

func TestCopyIntoADirectoryBucketKeepsItsChecksums(t *testing.T) {
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); {
		case r.URL.Query().Has("uploads"):
			fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>id</UploadId></InitiateMultipartUploadResult>")
		case r.Method == http.MethodPut:
			fmt.Fprint(w, "<CopyPartResult><ETag>tag</ETag><ChecksumCRC32>sum</ChecksumCRC32></CopyPartResult>")
		case bytes.Contains(body, []byte("<ChecksumCRC32>sum<")):
			fmt.Fprint(w, completion)
		default:
			s3test.Refusal(http.StatusBadRequest, "InvalidRequest")(w, r, nil)
		}
	})
	t.Setenv("AWS_S3_DISABLE_EXPRESS_SESSION_AUTH", "true")
	u, err := StageCopy(t.Context(), "s3://a--use1-az4--x-s3/copy", "s3://b/source", 4)
	check(t, err)
	check(t, u.Complete(t.Context()))
}

func TestBucketThatListsOnlyWholeFoldersOutOfOrder(t *testing.T) {
	var refusals atomic.Int32
	serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case endsWithinAName(r):
			refusals.Add(1)
			s3test.Refusal(http.StatusBadRequest, "InvalidRequest")(w, r, nil)
		case query.Has("key-marker"):
			fmt.Fprint(w, "<R><Upload><Key>in/day-1</Key><UploadId>1</UploadId></Upload></R>")
		case query.Has("uploads"):
			fmt.Fprint(w, "<R><IsTruncated>true</IsTruncated><NextKeyMarker>opaque</NextKeyMarker><Upload><Key>in/day-10</Key></Upload></R>")
		case query.Has("continuation-token"):
			fmt.Fprint(w, "<R><IsTruncated>false</IsTruncated><Contents><Key>in/day-2</Key></Contents><Contents><Key>in/day-1</Key></Contents></R>")
		default:
			fmt.Fprint(w, "<R><IsTruncated>true</IsTruncated><NextContinuationToken>next</NextContinuationToken><Contents><Key>in/night</Key></Contents></R>")
		}
	})
	for _, depth := range []Depth{FirstKey, OneLevel, AllLevels} {
		if got, err := List(t.Context(), "s3://b/in/day-", depth); !slices.Equal(got, []Object{{URL: "s3://b/in/day-1"}, {URL: "s3://b/in/day-2"}}) {
			t.Errorf("depth %d lists %v, %v", depth, got, err)
		}
	}
	wantUploads(t, "s3://b/in/day-1", "s3://b/in/day-1")
	if refusals.Load() != 1 {
		t.Errorf("%d requests were refused", refusals.Load())
	}
}
