//go:build !amd64 || purego

package textscan

func classify(masks []Masks, text []byte, separator byte) { classifyPortably(masks, text, separator) }

func findPlaces(places []int32, masks []uint64, base int32) int {
	return findPlacesPortably(places, masks, base)
}

func findLineEnds([]int32, []byte) (n, scanned int) { return 0, 0 }
