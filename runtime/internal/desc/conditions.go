package desc

// Conditions are what a result depends on beside its keys. They are compared one by one, so that
// mrt can name the one that stopped a reuse, and the user can choose to overlook it.
type Conditions struct {
	Variables  map[string]Key    // that its code inherited: the hash of each value
	WorkingDir string            // of its plugins
	Files      map[string]Key    // that its code reaches outside the snapshots, by path
	Inodes     []uint64          // of its splits' files
	Surveyed   Key               // of the files that a sample may read beyond its windows
	Limits     map[string]string // the timeout and memory settings, if records were skipped for killing or hanging the mapper
	Exclude    Key               // of input.exclude, if it read an archive
}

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

// Like returns c without the conditions that a result's own leave out. It shares the maps of c, which saves memory over many tasks.
func (c *Conditions) Like(own *Conditions) *Conditions {
	if own == nil {
		return nil
	}
	return c.Of(own.Limits != nil, own.Exclude != Key{})
}
