package manifest

// A Pipeline describes a typed job.
type Pipeline struct {
	Steps   []Step   `json:"steps"`   // in the order that rows pass them
	Columns []string `json:"columns"` // of the output
}

// A Step is one step of a pipeline.
type Step struct {
	Name  string `json:"name"`
	Place string `json:"place"` // in the source, as in "main.go:21"
	Stage string `json:"stage"` // that runs it, or its shuffle
}
