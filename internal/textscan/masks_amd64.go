//go:build !purego

package textscan

import "golang.org/x/sys/cpu"

//go:noescape
func classifyAVX2(masks []Masks, text []byte, separator byte)

//go:noescape
func findPlacesBMI(places []int32, masks []uint64, base int32) (n int)

func classify(masks []Masks, text []byte, separator byte) {
	if cpu.X86.HasAVX2 {
		classifyAVX2(masks, text[:64*len(masks)], separator)
	} else {
		classifyPortably(masks, text, separator)
	}
}

func findPlaces(places []int32, masks []uint64, base int32) int {
	if cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT {
		return findPlacesBMI(places, masks, base)
	}
	return findPlacesPortably(places, masks, base)
}

//go:noescape
func findLineEndsAVX2(ends []int32, text []byte) (n, scanned int)

func findLineEnds(ends []int32, text []byte) (n, scanned int) {
	if cpu.X86.HasAVX2 && cpu.X86.HasBMI1 {
		return findLineEndsAVX2(ends, text)
	}
	return 0, 0
}
