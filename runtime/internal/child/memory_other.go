//go:build !linux

package child

import "os"

func fileInMemory(int) (*os.File, string) { return nil, "" }

func (*connection) seesHostFiles() bool { return false }

func allocate(*os.File, int) bool { return false }
