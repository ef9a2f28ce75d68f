//go:build !linux

package disk

// StartWriteback does nothing where the system takes no such hint.
func (f *File) StartWriteback(_, _ int64) {}

// Uncache does nothing where the system takes no such hint.
func (f *File) Uncache(_ int64) {}
