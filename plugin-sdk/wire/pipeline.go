package wire

// A Question is what a [Pipeline] may depend on.
type Question struct {
	Params string    `json:"params,omitempty"` // a TOML document
	Rows   RowFormat `json:"rows,omitzero"`
}

// A RowFormat says how a pipeline writes its rows. Its last role emits each as a value, with no key and no line end.
type RowFormat struct {
	Format    string `json:"format"` // "text", "csv" or "jsonl"
	Separator string `json:"separator"`
}

// A Pipeline describes a typed job, as the stages that a spec could have listed. The first stage
// reads the spec's inputs, and each other reads the one before. A stage's name is the entry of its roles.
type Pipeline struct {
	Error  string  `json:"error,omitempty"` // why it cannot be built; nothing else is then set
	Steps  []Step  `json:"steps"`           // which are numbered from 1
	Stages []Stage `json:"stages"`

	// ReadsFields says that its input must be JSON Lines or CSV, which it can check by itself: see [Source.Block].
	ReadsFields bool     `json:"reads_fields,omitempty"`
	RowType     string   `json:"row_type"` // of the output
	Columns     []string `json:"columns"`
	Header      []byte   `json:"header,omitempty"` // the first line of each part, without its end
}

// A Step is one of the user's steps.
type Step struct {
	Name  string `json:"name"`
	Place string `json:"place"` // in the source, as in "main.go:21"
}

func (s Step) String() string { return s.Name + " (" + s.Place + ")" }

// A Spread says how a stage's keys are shared out among its reduce tasks.
type Spread string

// The spreads. A stage with none is map only.
const (
	ByKey   Spread = "hash"
	ByRange Spread = "range"
	ToOne   Spread = "one"
)

// A Stage is one round of map, shuffle and reduce.
type Stage struct {
	Name     string `json:"name"`
	Steps    []int  `json:"steps"`
	Shuffler int    `json:"shuffler,omitempty"` // the step that the shuffle is for
	Spread   Spread `json:"spread,omitempty"`
	// Types spells out what crosses the shuffle. Work that was done with other types does not fit.
	Types      string `json:"types,omitempty"`
	Maps       bool   `json:"maps,omitempty"`        // or else its mapper is the identity
	Combines   bool   `json:"combines,omitempty"`    // the plugin has a combiner for it
	KeepsFirst bool   `json:"keeps_first,omitempty"` // the builtin "first" may be its combiner
}
