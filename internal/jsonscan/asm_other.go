//go:build !amd64 || purego

package jsonscan

func markBlocks(stops, text []byte) (high bool) { return markBlocksPortably(stops, text) }

func (s *Scanner) follow() bool { return s.followPortably() }
