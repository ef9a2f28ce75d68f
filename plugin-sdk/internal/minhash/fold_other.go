//go:build !amd64 || purego

package minhash

func foldASCII(to []byte, text string) int { return foldASCIIPortably(to, text) }
