package desc

// An InputFingerprint says which bytes a map task made its result from, so that the cache can reuse the result when other parts
// of the file have changed.
type InputFingerprint struct {
	// Place is the task's data key, computed without the sizes and times of its files.
	Place   Key
	Content Key      // hash of the files' paths and of Extents
	Extents []Extent // one for each split
}

// An Extent is the bytes of a file that decide the records of a split.
type Extent struct {
	Ranges []ByteRange
	// Size is the size that the file must still have, if the split reached its end. Otherwise it is AnySize.
	Size   int64
	Digest uint64
}

// AnySize is the Size of an extent that does not reach the end of its file.
const AnySize = -1

// A ByteRange is some bytes of a file.
type ByteRange struct{ Start, End int64 }
