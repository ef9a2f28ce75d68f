package desc

import "regexp"

// Conditions are what a result depends on beside its keys. They are compared one by one, so that
// mrt can name the one that stopped a reuse, and the user can choose to overlook it.
type Conditions struct {
	Variables   map[string]Key    // that its code inherited: the hash of each value
	WorkingDir  string            // of its plugins
	Files       map[string]Key    // that its code may have read outside the snapshots: see package opened
	FilesDigest Key               // of those; not stored
	Numbering   Key               // of the task's number and the like, if one of those files names them
	Inodes      []uint64          // of its splits' files
	Surveyed    Key               // of the files that a sample may read beyond its windows
	Limits      map[string]string // the timeout and memory settings, if records were skipped for killing or hanging the mapper
	Exclude     Key               // of input.exclude, if it read an archive
	// Revision is 0 if the mrt that made the result guessed at the files, and went on where it now stops.
	Revision int
}

// CurrentRevision is that of the results that are made now.
const CurrentRevision = 1

// A FileScope says which of the files that user code opens can change its result.
type FileScope struct {
	Folders []string // the spec's, as it is named and as its links lead
	Output  []string // the job's, likewise
	Home    string
	Own     []string // folders of the job's own, which do not count
	Ignore  []string // runtime.ignore_files
}

// TaskNumbering matches the variables that change when tasks are renumbered, as by a new input file.
// They count only for code that names one, so that other code keeps its reuse.
var TaskNumbering = regexp.MustCompile(`mapred(uce)?_(task_(partition|id|attempt_id)|tip_id|job_maps|map_tasks|job_name)`)

// Of returns the conditions of one result, without those that did not bear on it.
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
