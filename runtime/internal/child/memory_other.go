//go:build !linux

package child

import "os"

func fileInMemory(int) (*os.File, string) { return nil, "" }

func (*connection) seesHostFiles() bool { return false }
