// Package spill reads and writes run files: spills, map outputs and what passes between merges.
//
// A run holds batches of records (see package wire) for each of a fixed number of partitions.
// One goroutine uses a Writer or a Reader; any number of Readers may share a finished file.
// Integers are little-endian.
//
//	header  "mrtr", version u32, partitions u32, longest batch u32, records u64, digest u64, CRC u32
//	index   for each partition: offset u64, length u64, records u64, CRC u32
//	blocks  raw length u32, stored length u32, CRC u32, stored bytes
//
// A block holds at most 64 KiB, as an lz4 block, or as it is when the two lengths are equal.
// It is a whole batch, unless a single record needs several blocks: then all but the last have
// the top bit of the raw length set. Each CRC is the CRC-32C of the rest of its item, started
// from the item's offset in the file, so that sound bytes in the wrong place fail too.
//
// The index has entries of one size, so a reduce task reads its own and no other. The digest
// is a hash of the blocks' CRCs, and tells apart the outputs of a mapper that is not deterministic.
package spill

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/mrt/mrt/runtime/internal/batches"
)

const (
	// BlockSize is the most that a block holds.
	BlockSize = batches.Size
	// Slack is the capacity past its end that a Reader's batch has, so that keys can be loaded a word at a time.
	Slack = batches.Slack

	magic       = "mrtr"
	version     = 1
	headerSize  = 36
	entrySize   = 28
	blockHeader = 12
	continued   = 1 << 31
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
)

func checksum(at int64, parts ...[]byte) uint32 {
	sum := uint32(at) ^ uint32(at>>32)
	for _, part := range parts {
		sum = crc32.Update(sum, castagnoli, part)
	}
	return sum
}

// A Summary describes a finished run.
type Summary struct {
	Size    int64
	Records int64
	Digest  uint64
}

type indexEntry struct{ offset, length, records int64 }

func entryOffset(partition int) int64 { return headerSize + int64(partition)*entrySize }

// A DamageError says that a run file is missing, or is not what was written.
type DamageError struct {
	Path string
	What string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("the run file %s is damaged (%s); if this recurs, check the disk under runtime.work_dir, or what deletes from runtime.scratch", e.Path, e.What)
}
