//go:build !linux

package child

import "os"

// unreadBytes always returns 0 on this system, so a command's progress includes what still waits in its pipe.
func unreadBytes(*os.File) int { return 0 }
