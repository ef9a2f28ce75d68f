package s3

import (
	"crypto/md5"
	"encoding/base64"
	"hash"
	"hash/crc32"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// A checksum lets the store refuse a body that was damaged on its way, and Object Lock accepts no write without one.
// It is an MD5, or a CRC-32 for directory buckets, which alone refuse MD5. The library's own checksum would follow
// the body in an encoding that many stores refuse.
type checksum struct{ md5, crc *string }

// algorithm returns what an upload to a bucket must announce at its start. An MD5 needs no announcement.
func (c *client) algorithm(bucket string) types.ChecksumAlgorithm {
	if c.sendsChecksums() && isDirectoryBucket(bucket) {
		return types.ChecksumAlgorithmCrc32
	}
	return ""
}

func (c *client) sendsChecksums() bool {
	return c.config.RequestChecksumCalculation != aws.RequestChecksumCalculationWhenRequired
}

// A payload is the body of a request that writes.
type payload struct {
	from         io.ReaderAt
	offset, size int64
}

// open returns a new reader from the first byte, which each try needs.
func (p payload) open() io.Reader { return io.NewSectionReader(p.from, p.offset, p.size) }

func (r *call) checksumOf(p payload) (sum checksum, err error) {
	switch {
	case r.client.algorithm(*r.bucket) == types.ChecksumAlgorithmCrc32:
		sum.crc, err = p.digest(crc32.NewIEEE())
	case r.client.sendsChecksums():
		sum.md5, err = p.digest(md5.New())
	}
	return sum, err
}

func (p payload) digest(h hash.Hash) (*string, error) {
	_, err := io.Copy(h, p.open())
	return aws.String(base64.StdEncoding.EncodeToString(h.Sum(nil))), err
}
