package desc

// A Reading says which bytes a map task made its result from, so that a cache can keep it for a file that has changed elsewhere.
type Reading struct {
	Place   Key      // the task's data key, without what it takes from its files' sizes and times
	Content Key      // of its files' paths and its extents
	Extents []Extent // for each split
}

// An Extent is the bytes of a file that decide the records of a split.
type Extent struct {
	Ranges []Range
	Size   int64 // that the file must have, if the split met its end; or else AnySize
	Digest uint64
}

// AnySize is the size of an extent that lies well inside its file.
const AnySize = -1

// A Range is some bytes of a file.
type Range struct{ Start, End int64 }
