package wire

// A BlockForm says how a block holds its records.
type BlockForm uint8

// The forms.
const (
	// Framed records are laid out as in any batch, with each one's offset at the start of its order: see [AppendInput].
	// It is the form of whatever the host had to rewrite or pick out. If the source has a layout, each value is one row of columns.
	Framed BlockForm = iota
	// Text is whole lines as they are in the file, each ended by LF, CRLF or CR. If the source has a table, they are
	// rows of standard CSV, whose quotes may enclose line ends. Blank lines and malformed records may be among them.
	Text
	// Stored records are as an earlier stage left them in its run. They are numbered from the block's offset.
	Stored
	// Columns are vectors of the types in the source's layout, as package column encodes them. Their rows are numbered from the block's offset.
	Columns
)

// A Block is some records that follow one another in one source. A mapper's batch is blocks laid end to end.
type Block struct {
	Form   BlockForm `json:"form,omitempty"`
	Length int       `json:"length"`
	Offset int64     `json:"offset,omitempty"` // of the first record
	// Rows, if not 0, limits a block of columns to that many of its first rows.
	Rows int `json:"rows,omitempty"`
	// Source is nil if it is that of the block before, in the same batch.
	Source *Source `json:"source,omitempty"`
	// The records with these offsets are not mapped. Each is reported in its turn, so that failures keep the input's order.
	Flaws    []Flaw  `json:"flaws,omitempty"`
	Excluded []int64 `json:"excluded,omitempty"` // an earlier attempt failed on these
}

// A Flaw is why the host has found a record malformed.
type Flaw struct {
	Offset  int64  `json:"offset"`
	Problem string `json:"problem"` // completes a sentence that starts with "the record"
}

// A Source says where records come from, and how they are read.
type Source struct {
	File   []byte     `json:"file"`
	Tag    string     `json:"tag,omitempty"`
	Table  *CSVLayout `json:"table,omitempty"`  // if the records are CSV rows
	Layout *Layout    `json:"layout,omitempty"` // if they are rows of columns
	// JSON says that the records are JSON Lines, which the host has not checked. Blank lines are not records.
	JSON bool `json:"json,omitempty"`
	// Decoded says that the records are the frames of a file which a step decodes: see [FileStart].
	Decoded bool `json:"decoded,omitempty"`
	// Home is the length of the prefix that File shares with the folder that the input's paths start from. Folders in that prefix say
	// nothing about the data.
	Home int `json:"home,omitempty"`
	// Nulls and Decimal are input.null and input.decimal.
	Nulls   []string `json:"nulls,omitempty"`
	Decimal string   `json:"decimal,omitempty"`
	// RowBytes is the mean size of a record in its file, if that is not text. Only the host knows it.
	RowBytes float64 `json:"-"`
	// KeySeparator, if set, splits each record into a key and a value.
	KeySeparator []byte `json:"key_separator,omitempty"`
}
