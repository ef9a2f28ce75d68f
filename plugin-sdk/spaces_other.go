//go:build !amd64 || purego

package sdk

func spaceMask(text []byte, base int) uint64 { return spaceMaskPortably(text, base) }
