//go:build !amd64 || purego

package gunzip

func (f *inflater) decodeFast(int) {}
