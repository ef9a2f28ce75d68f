//go:build !amd64 || purego

package rowin

func find(places []int32, text []byte, a, b byte) int { return findPortably(places, text, a, b) }
