//go:build !linux

package child

import "os"

// unreadIn takes a pipe to be empty, so a command's progress here is ahead by what that holds.
func unreadIn(*os.File) int { return 0 }
