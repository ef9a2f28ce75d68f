// Package store keeps the work directory:
//
//	build/HASH/          a Go package as last built, so that an unchanged one is not linked again
//	jobs/ID/
//	  lock               held while the job's driver lives
//	  job                its record
//	  manifest.json, spec.toml, splits.jsonl
//	  bin/SHA256         snapshots of its binaries; beside them those of scripts and side files
//	  logs/TASK.N.log
//	  failures/TASK      what replay needs
//	  scratch/           spills
//	  results/DATA.CODE.N/  what one attempt made, under its two keys; "result" is written last
//
// A job owns its directory, and writes to no other while that one's driver lives. It takes another
// job's result by linking the files, so that neither depends on the other afterwards.
package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/mrt/mrt/runtime/internal/disk"
	"github.com/mrt/mrt/runtime/internal/output"
)

// A Store is the path of a work directory.
type Store string

func (s Store) path(parts ...string) string {
	return filepath.Join(append([]string{string(s)}, parts...)...)
}

// lock makes a directory and takes its lock, which lasts until the file is released.
func lock(ctx context.Context, dir string) (*disk.File, error) {
	if err := disk.MkdirAll(dir); err != nil {
		return nil, fmt.Errorf("%w; set runtime.work_dir to a directory that you can write to", err)
	}
	f, err := disk.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if err := f.Lock(ctx); err != nil {
		f.Release()
		return nil, err
	}
	return f, nil
}

// A stored record is this line, a gob, and the little-endian CRC-32C of both. A gob keeps names
// that are not UTF-8, and lets a later version add fields.
const recordHeading = "mrt record 1\n"

var errDamaged = errors.New("damaged, or a later mrt wrote it")

// WriteRecord stores a record in one step.
func WriteRecord[T any](path string, record *T) error {
	b := bytes.NewBufferString(recordHeading)
	if err := gob.NewEncoder(b).Encode(record); err != nil {
		return err
	}
	return Replace(path, binary.LittleEndian.AppendUint32(b.Bytes(), crc32.Checksum(b.Bytes(), output.Castagnoli)))
}

// ReadRecord reads what WriteRecord stored.
func ReadRecord[T any](path string) (*T, error) {
	data, err := disk.ReadFile(path)
	if err != nil {
		return nil, err
	}
	end := len(data) - 4
	if end < len(recordHeading) || !bytes.HasPrefix(data, []byte(recordHeading)) ||
		crc32.Checksum(data[:end], output.Castagnoli) != binary.LittleEndian.Uint32(data[end:]) {
		return nil, fmt.Errorf("%s is %w", path, errDamaged)
	}
	record := new(T)
	return record, gob.NewDecoder(bytes.NewReader(data[len(recordHeading):end])).Decode(record)
}

// Replace writes a file so that a reader sees all of it or none.
func Replace(path string, data []byte) error {
	if err := disk.WriteFile(path+".new", data); err != nil {
		return err
	}
	return disk.Rename(path+".new", path)
}
