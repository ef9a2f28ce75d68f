//go:build !purego

package rowin

import "golang.org/x/sys/cpu"

//go:noescape
func findAVX2(places []int32, text []byte, a, b byte) (n int)

func find(places []int32, text []byte, a, b byte) int {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI1 {
		return findAVX2(places[:len(text)+findSlack], text, a, b)
	}
	return findPortably(places, text, a, b)
}
