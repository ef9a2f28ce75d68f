package child

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/mrt/mrt/plugin-sdk/wire"
)

// A Failure is user code going wrong.
type Failure struct {
	Role      wire.Role
	Message   string  // a predicate, such as "panicked: ..."
	Detail    string  // a stack, or the end of what the process printed
	Record    *Record // that it was working on, if any
	Fatal     bool    // the process died or hung, so the record is only a suspect
	ByCommand bool
	Blameless bool // the code or the spec is at fault, not the record
	InReader  bool // the record is malformed, and no code saw it
	Leaked    bool // part of the record's output had been delivered

	Lead    []Record // what a command must read before it fails so on Record, such as a header
	Finding string   // why no record is named, if one was looked for
}

// A Record is the input of one call. A reducer's or combiner's has only its key, and the value that the code had, if any.
type Record struct {
	Source     wire.Source
	Offset     int64
	Key, Value []byte
	Order      []byte // that an earlier stage gave a map record
	OnValue    bool   // a reducer or combiner had Value
}

// Malformed is the failure of a record that is not of its input's format.
func Malformed(source wire.Source, offset int64, record []byte, why error) *Failure {
	return &Failure{Role: wire.Map, InReader: true, Message: why.Error(), Record: &Record{Source: source, Offset: offset, Value: bytes.Clone(record)}}
}

// Actor names the failed code.
func (f *Failure) Actor() string {
	if f.InReader {
		return "the record"
	}
	return map[wire.Role]string{wire.Map: "the mapper", wire.Combine: "the combiner", wire.Reduce: "the reducer", wire.Partition: "the partitioner"}[f.Role]
}

func (f *Failure) Error() string { return f.Actor() + " " + f.Message }

// deed returns the message without the command that it begins with.
func (f *Failure) deed() string {
	command, _ := strconv.QuotedPrefix(f.Message) // a plugin's has none
	return strings.TrimSpace(f.Message[len(command):])
}

// Hung reports whether the process was ended by the timeout.
func (f *Failure) Hung() bool { return strings.HasPrefix(f.deed(), "hung:") }

// Died reports whether the process ended badly or hung, as opposed to breaking a rule of mrt's.
func (f *Failure) Died() bool {
	deed := f.deed()
	return f.Fatal || f.ByCommand && (f.Hung() || strings.HasPrefix(deed, "exited with status") || strings.HasPrefix(deed, "was killed by"))
}

// recordAt finds the call that an offset of a batch belongs to. The offset is the plugin's word, so it is not trusted.
func recordAt(role wire.Role, b Batch, offset int) *Record {
	if offset >= len(b.Records) {
		return nil
	}
	if role == wire.Map {
		s := wire.Cut(b.Records, offset)
		if !s.Valid() || s.Value-s.Order < wire.OffsetSize {
			return nil
		}
		key, order, value := s.Fields(b.Records)
		r := &Record{Offset: wire.Offset(order), Key: bytes.Clone(key), Value: bytes.Clone(value), Order: bytes.Clone(order[wire.OffsetSize:])}
		for _, source := range b.Sources {
			if source.At <= offset {
				r.Source, r.Source.At = source, 0
			}
		}
		return r
	}
	var key []byte
	for at := 0; at <= offset; {
		s := wire.Cut(b.Records, at)
		if role == wire.Partition {
			key = b.Records[s.Key:s.Order]
		} else if s.Order > s.Key {
			key = b.Records[s.Key+1 : s.Order]
		}
		if role != wire.Partition && offset == at+wire.OnValue {
			return &Record{Key: bytes.Clone(key), Value: bytes.Clone(b.Records[s.Value:s.End]), OnValue: true}
		}
		at = s.End
	}
	return &Record{Key: bytes.Clone(key)}
}
