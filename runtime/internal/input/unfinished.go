package input

import (
	"bytes"
	"context"
	"hash/crc32"

	"github.com/mrt/mrt/runtime/internal/desc"
)

// leaveUnfinished shortens a listed file to the end of its last whole line, and returns how many bytes that leaves out.
func leaveUnfinished(ctx context.Context, f *desc.InputFile, delimiter string) (left int64, err error) {
	if !f.Splittable() || f.Errno != 0 || f.Stdin != nil {
		return 0, nil
	}
	file, err := openListed(ctx, f)
	if err != nil {
		return 0, accessError(f.Path, err)
	}
	defer file.Release()
	var size int64
	for end, stride := f.Size, int64(4<<10); end > 0 && size == 0; end, stride = end-stride, min(2*stride, 1<<20) {
		from := max(end-stride-int64(len(delimiter)), 0)
		tail := make([]byte, end-from)
		if _, err := file.ReadAt(tail, from); err != nil {
			return 0, accessError(f.Path, err)
		}
		at, width := bytes.LastIndexAny(tail, "\r\n"), 1
		if delimiter != "" {
			at, width = bytes.LastIndex(tail, []byte(delimiter)), len(delimiter)
		}
		if at >= 0 {
			size = from + int64(at+width)
		}
	}
	ends, err := new(endsBuffer).read(file, size)
	if err != nil {
		return 0, accessError(f.Path, err)
	}
	left, f.Size, f.Fingerprint = f.Size-size, size, crc32.ChecksumIEEE(ends)
	return left, nil
}
