package plan

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

// packBeyond is the number of small files up to which each gets a task of its own, as in Hadoop.
const packBeyond = 256

// pack groups splits into tasks. Only neighbouring splits share a task, so values keep their input order.
func pack(in spec.Input, splits []desc.Split) (packs [][]desc.Split) {
	if in.Ranges == nil {
		return packBeyondCount(in, splits, packBeyond)
	}
	for _, folder := range byRangedFolder(in.Ranges, splits) {
		packs = append(packs, packBeyondCount(in, folder, rangedPackBeyond)...)
	}
	return packs
}

// packBeyondCount packs the small files only if there are more than count of them.
func packBeyondCount(in spec.Input, splits []desc.Split, count int) [][]desc.Split {
	p := packer{dir: in.Dir, mostBytes: in.SplitSize()}
	small := 0
	for _, s := range splits {
		if p.isSmall(s) {
			small++
		}
	}
	// A moderate number of files gets small packs, which keep all cores busy and make a rerun short.
	p.mostFiles = 128
	if small > 4096 {
		p.mostFiles = 4096
	}
	for len(splits) > 0 {
		n := 1
		for in.Pack && small > count && p.isSmall(splits[0]) && n < len(splits) && p.isSmall(splits[n]) {
			n++
		}
		p.cut(splits[:n:n], nil)
		splits = splits[n:]
	}
	return p.packs
}

type packer struct {
	dir       string
	mostBytes int64
	mostFiles int
	packs     [][]desc.Split
}

func (p *packer) isSmall(s desc.Split) bool {
	return s.Length == s.File.Size && s.Expanded() < p.mostBytes/2
}

// cut divides a sequence of files before the one whose path has the smallest hash, and does the same with both halves
// until each pack is small enough. So a new file moves no boundary that is more than a full pack away from it.
func (p *packer) cut(row []desc.Split, hashes []uint64) {
	var bytes int64
	for _, s := range row {
		bytes += s.Expanded()
	}
	if len(row) == 1 || len(row) <= p.mostFiles && bytes <= 2*p.mostBytes {
		p.packs = append(p.packs, row)
		return
	}
	for _, s := range row[len(hashes):] {
		sum := sha256.Sum256([]byte(strings.TrimPrefix(s.File.Path, p.dir)))
		hashes = append(hashes, binary.BigEndian.Uint64(sum[:]))
	}
	least := len(row) / 2 // a tie, as when one file is listed many times, cuts in the middle
	for i := 1; i < len(row); i++ {
		if hashes[i] < hashes[least] {
			least = i
		}
	}
	p.cut(row[:least:least], hashes[:least])
	p.cut(row[least:], hashes[least:])
}
