//go:build !linux

package wire

func populate([]byte) {}
