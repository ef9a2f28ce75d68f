//go:build !linux || !(amd64 || arm64)

package opened

import "errors"

// CanTrace reports whether this machine tells which files a process opens.
func CanTrace() bool { return false }

func trace(func(fileEvent), func()) error { return errors.ErrUnsupported }
