package desc

import "regexp"

// Conditions are what a result depends on beside its keys. They are compared one by one, so that
// mrt can name the one that stopped a reuse, and the user can choose to overlook it.
type Conditions struct {
	// Variables has the hash of the value of each environment variable that the code inherited.
	Variables  map[string]Key
	WorkingDir string // where the task's plugins ran
	// Files has a stamp of each file outside the snapshots that the code may have read: see package opened.
	Files       map[string]Key
	FilesDigest Key // hash of Files; it is not stored
	// Numbering is a hash of the task's number, the count of map tasks and the job's name. It is set if one of Files
	// matches TaskNumbering.
	Numbering Key
	Inodes    []uint64 // the inode of each split's file
	// SampleFallback is a hash of the whole files that a sample falls back on if its windows give too few records.
	SampleFallback Key
	// Limits holds the timeout and the memory settings, if records were skipped because they killed or hung the mapper.
	Limits  map[string]string
	Exclude Key // hash of input.exclude, if the task read an archive
	// Revision is 0 for the result of a release that did not trace which files the code opened, and that only warned of
	// some faults in the input which this release refuses.
	Revision int
}

// CurrentRevision is the Revision of the results that this release makes.
const CurrentRevision = 1

// A FileScope says which of the files that user code opens can change its result.
type FileScope struct {
	// Folders holds the spec's folder, both as it is named and with its links resolved.
	Folders []string
	Output  []string // the output's path, in the same two forms
	Home    string
	Own     []string // the job's own folders, whose files do not count
	Ignore  []string // runtime.ignore_files
}

// TaskNumbering matches the names of the Hadoop variables whose values change when tasks are renumbered, as they are by
// a new input file. The values count only for code that mentions such a name, so that the results of other code can
// still be reused.
var TaskNumbering = regexp.MustCompile(`mapred(uce)?_(task_(partition|id|attempt_id)|tip_id|job_maps|map_tasks|job_name)`)

// Of returns a copy of the conditions for one result. It leaves out Limits unless the task skipped records, and Exclude
// unless it read an archive.
func (c *Conditions) Of(skipped, readArchive bool) *Conditions {
	if c == nil {
		return nil
	}
	own := *c
	if !skipped {
		own.Limits = nil
	}
	if !readArchive {
		own.Exclude = Key{}
	}
	return &own
}
