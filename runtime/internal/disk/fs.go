package disk

// An FS reaches the file system. The zero value is the one to use outside tests.
type FS struct{ Fault Fault }

func (FS) MkdirAll(path string) error               { return MkdirAll(path) }
func (FS) RemoveAll(path string) error              { return RemoveAll(path) }
func (FS) Rename(from, to string) error             { return Rename(from, to) }
func (FS) Copy(from, to string) error               { return Copy(from, to) }
func (FS) LinkEntries(from, to string) error        { return LinkEntries(from, to) }
func (FS) WriteFile(path string, data []byte) error { return WriteFile(path, data) }
func (FS) ReadFile(path string) ([]byte, error)     { return ReadFile(path) }
func (FS) Create(path string) (*File, error)        { return Create(path) }
func (FS) Open(path string) (*File, error)          { return Open(path) }
