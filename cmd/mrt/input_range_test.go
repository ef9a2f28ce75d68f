package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mrt/mrt/internal/s3test"
)

func TestInputRange(t *testing.T) {
	t.Parallel()
	p := scriptParams(t)
	p.Dir, p.Files = "", []string{"testdata/listing/range.txtar"}
	testscript.Run(t, p)
}

// TestS3Listing shows by the requests which folders are listed. Its scripts have the commands of TestS3's.
func TestS3Listing(t *testing.T) {
	store := s3test.Need(t)
	p := withBucket(scriptParams(t), store)
	p.Dir, p.Files = "", []string{"testdata/listing/s3_range.txtar", "testdata/listing/s3_some.txtar", "testdata/listing/s3_unfinished.txtar"}
	testscript.Run(t, p)
}
