package disk

import "sync/atomic"

// These stand in for FS while its callers move to it.
var Do = FS{}.Do
var MkdirAll = FS{}.MkdirAll
var MkdirPrivate = FS{}.MkdirPrivate
var Rename = FS{}.Rename
var RemoveAll = FS{}.RemoveAll
var ReadFile = FS{}.ReadFile
var WriteFile = FS{}.WriteFile
var Sync = FS{}.Sync
var Copy = FS{}.Copy
var LinkEntries = FS{}.LinkEntries
var Share = FS{}.Share
var Open = FS{}.Open
var Create = FS{}.Create
var OpenFile = FS{}.OpenFile

var global atomic.Pointer[Fault]

// Inject installs f for the whole process, until restore is called.
func Inject(f Fault) (restore func()) {
	global.Store(&f)
	return func() { global.Store(nil) }
}

func (d FS) fault() Fault {
	if f := global.Load(); f != nil {
		return *f
	}
	return d.Fault
}
