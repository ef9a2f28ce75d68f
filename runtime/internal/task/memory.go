package task

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/mrt/mrt/runtime/internal/collect"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/merge"
)

// leastForHugePages is the least amount of data for which huge pages pay.
const leastForHugePages = 2 << 20

// storedSize returns how many bytes the reads take up in their files.
func storedSize(reads []desc.Read) (size int64) {
	for _, read := range reads {
		for _, s := range read.Splits {
			size += s.Length
		}
		for _, run := range read.Runs {
			size += run.Size
		}
	}
	return size
}

// mapMemory returns memory outside Go's heap, which syscall.Munmap gives back at once. If there is none, the error
// tells the user to lower the given setting.
func mapMemory(size int, setting string) ([]byte, error) {
	memory, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return nil, errors.Join(os.NewSyscallError("mmap", err), errors.New("lower "+setting))
	}
	return memory, nil
}

// newSorter returns a collector that sorts its records into one partition, with all of the memory as its sort buffer.
func newSorter(ctx context.Context, memory []byte, config merge.Config) *collect.Collector {
	return collect.New(ctx, collect.Config{Memory: memory, SortBuffer: len(memory), SpillPercent: 1, Partitions: 1, Merge: config})
}
