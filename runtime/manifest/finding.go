package manifest

// A Finding is advice drawn from a job's run, such as that one key made a task slow.
type Finding struct {
	Kind     string `json:"kind"` // a name for programs, such as "skew"; unlike the other fields, it is stable
	Title    string `json:"title"`
	Evidence string `json:"evidence"` // what was measured
	Remedy   string `json:"remedy"`   // what to change
}
