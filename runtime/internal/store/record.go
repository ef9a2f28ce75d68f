package store

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/mrt/mrt/runtime/internal/disk"
)

// A stored record is this line, a gob, and the little-endian CRC-32C of both. A gob keeps names
// that are not UTF-8, and lets a later version add fields.
const recordHeading = "mrt record 1\n"

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("damaged, or a later mrt wrote it")
)

// writeRecord stores one of the frozen types atomically.
func writeRecord[T jobV1 | resultV1 | failureV1](fsys disk.FS, path string, record *T) error {
	b := bytes.NewBufferString(recordHeading)
	if err := gob.NewEncoder(b).Encode(record); err != nil {
		return err
	}
	return replace(fsys, path, binary.LittleEndian.AppendUint32(b.Bytes(), crc32.Checksum(b.Bytes(), castagnoli)))
}

// readRecord reads what writeRecord stored.
func readRecord[T jobV1 | resultV1 | failureV1](fsys disk.FS, path string) (*T, error) {
	data, err := fsys.ReadFile(path)
	if err != nil {
		return nil, err
	}
	end := len(data) - 4
	if end < len(recordHeading) || !bytes.HasPrefix(data, []byte(recordHeading)) ||
		crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, fmt.Errorf("%s is %w", path, errDamaged)
	}
	record := new(T)
	return record, gob.NewDecoder(bytes.NewReader(data[len(recordHeading):end])).Decode(record)
}

// replace writes a file so that a reader sees all of it or none.
func replace(fsys disk.FS, path string, data []byte) error {
	if err := fsys.WriteFile(path+".new", data); err != nil {
		return err
	}
	return fsys.Rename(path+".new", path)
}
