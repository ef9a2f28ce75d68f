//go:build !amd64 || purego

package snappy

func decode(out, block []byte) error { return decodePortably(out, block) }
