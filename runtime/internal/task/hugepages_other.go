//go:build !linux

package task

func adviseHugePages([]byte, bool) {}
