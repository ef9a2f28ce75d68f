//go:build !linux

package child

// Without /proc, a process that has left its group is not found.
func (g *Group) strays() []int { return nil }

func killStray(int, string) {}
