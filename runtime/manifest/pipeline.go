package manifest

// A Pipeline describes a typed job.
type Pipeline struct {
	Steps   []Step   `json:"steps"`   // in the order of the source
	Columns []string `json:"columns"` // of the main output
	Joins   []Join   `json:"joins,omitempty"`
	Loops   []Loop   `json:"loops,omitempty"`
}

// A Step is one step of a pipeline.
type Step struct {
	Name  string `json:"name"`
	Place string `json:"place"`           // in the source, as in "main.go:21"
	Stage string `json:"stage"`           // the last that runs it; empty until that is planned
	Inner bool   `json:"inner,omitempty"` // it is a part of a step that the user wrote, such as dedup.Near
}

// A Join says how a join ran, once that is chosen. One in a loop may have run in several ways.
type Join struct {
	Step    string `json:"step"`
	Method  string `json:"method"`             // "lookup" or "partition"
	Reason  string `json:"reason"`             // in words
	HotKeys int    `json:"hot_keys,omitempty"` // that were spread over several tasks
}

// A Loop says how many rounds a loop has begun.
type Loop struct {
	Step   string `json:"step"`
	Rounds int    `json:"rounds"`
	Limit  int    `json:"limit"`
}
