package wire

// A RowFormat says how a pipeline writes the rows of an output. It emits each as a value, with no line end.
type RowFormat struct {
	Format      string `json:"format"` // "text", "csv", "jsonl", or "parquet" for batches of columns of [Node.Schema]
	Separator   string `json:"separator"`
	Spreadsheet bool   `json:"spreadsheet,omitempty"` // CSV must hold no formula
	// Folders are the fields that choose a row's folder. The row's key then has a value for each, which is text or null.
	Folders []FolderField `json:"-"`
}

// A FolderField is a placeholder in the template of an output's folders.
type FolderField struct {
	Name string `json:"name"`
	Hive bool   `json:"hive,omitempty"` // its folders are NAME=VALUE, which readers take for a column
}

// String returns the name alone. Data keys hash this text, so it must not change.
func (f FolderField) String() string { return f.Name }

// Formats has the format of each output.
type Formats struct {
	Default  RowFormat                `json:"default"`
	Named    map[string]RowFormat     `json:"named,omitempty"`
	Folders  map[string][]FolderField `json:"folders,omitempty"` // by output
	NoHeader bool                     `json:"no_header,omitempty"`
	Inputs   []string                 `json:"inputs,omitempty"` // the format of each input, which says how rows that pass through were written
	Tags     []string                 `json:"tags,omitempty"`   // the tags of those inputs
	// Until, if set, names the step whose rows are written in place of all outputs.
	Until string `json:"until,omitempty"`
}

// Of returns an output's format.
func (f Formats) Of(output string) RowFormat {
	own, ok := f.Named[output]
	if !ok {
		own = f.Default
	}
	own.Folders = f.Folders[output]
	return own
}
