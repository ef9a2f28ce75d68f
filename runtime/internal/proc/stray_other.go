//go:build !linux

package proc

// Without /proc, a process that has left its group is not found.
func (g *Group) strays() []int { return nil }

func killStray(int, string) {}
