//go:build !linux

package task

func preferHugePages([]byte) {}
