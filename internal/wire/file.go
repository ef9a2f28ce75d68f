package wire

import "math"

// A step that decodes files gets each as [Framed] records whose keys say what they are: one FileStart, any number of
// FileBytes, and then FileEnd or FileCut. Its rows are no records of the host's. A row's [Position] is that of the
// block which was being read when it was emitted, plus its number in the file, counted from 1.
const (
	FileStart = "s" // its value is a [RowChoice], as JSON
	FileBytes = "b"
	FileEnd   = "e"
	FileCut   = "c" // the rest of the file cannot be read or is not wanted, so an error of the step's about a truncated file does not count
)

// MostFileRows is the most rows of one file that positions can tell apart. One more value stands for the end of the file.
const MostFileRows = math.MaxUint32 - 1

// A RowChoice says which of the rows that a step decodes go on to the next steps.
type RowChoice struct {
	// From and To count the rows of all the run's files from 0, as [Activity.Decoded] does. To is 0 if there is no end.
	From int64 `json:"from,omitempty"`
	To   int64 `json:"to,omitempty"`
	// Share, if not 0, is the probability with which each of those rows goes on.
	Share float64 `json:"share,omitempty"`
	// Excluded has the sorted numbers in this file of the rows that an earlier attempt failed on.
	Excluded []int64 `json:"excluded,omitempty"`
}

// Reached reports whether no more rows are wanted once so many have been decoded.
func (c RowChoice) Reached(decoded int64) bool { return c.To > 0 && decoded >= c.To }

// Row returns the position of the decoded row with a number, in the same block as p.
func (p Position) Row(number int64) Position { return p>>32<<32 | Position(number) }
