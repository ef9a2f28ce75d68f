package manifest

// A Finding is advice drawn from a job's run, such as that one key made a task slow.
type Finding struct {
	// Kind is a name for programs, and unlike the other fields it is stable. It is "mixed_code", "skipped_records",
	// "retries", "skew", "unsplit_input", "straggler", "idle_combiner", "extra_merges", "many_spills" or "time".
	Kind     string `json:"kind"`
	Title    string `json:"title"`
	Evidence string `json:"evidence"` // what was measured
	Remedy   string `json:"remedy"`   // what to change
}
