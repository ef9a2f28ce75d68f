package desc

// A Line says on which line of a text file an offset lies. A task counts only from the start of its split, and the
// driver adds the lines before that.
type Line struct {
	RecordPosition
	From   int64 // the offset that lies on the line numbered 1
	Number int64 // 0 if it is not known
}

// A LineCount says how many LFs a range of a plain file holds.
type LineCount struct {
	File string
	ByteRange
	Feeds int64
}
