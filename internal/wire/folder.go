package wire

import "encoding/binary"

// The key of a pipeline's output record has a value for each placeholder of output.folder. Each is
// a uvarint of one more than its length, and then its text. A null is a 0.

// AppendFolderValue appends a value that is not null.
func AppendFolderValue(key, text []byte) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))+1), text...)
}

// AppendNullFolderValue appends a null.
func AppendNullFolderValue(key []byte) []byte { return append(key, 0) }

// CutFolderValue takes the first value off a key. What is malformed counts as null.
func CutFolderValue(key []byte) (text []byte, isNull bool, rest []byte) {
	length, n := binary.Uvarint(key)
	rest = key[max(n, 0):]
	if length == 0 || length-1 > uint64(len(rest)) {
		return nil, true, rest
	}
	return rest[:length-1], false, rest[length-1:]
}
