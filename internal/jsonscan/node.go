package jsonscan

import (
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// A Role says when a node's value is a hit.
type Role uint8

// The roles.
const (
	Unwanted Role = iota // never: it only leads to others
	Wanted               // always
	Parent               // only if it is no object, which its members need it to be
)

// A Node stands for the values at one path. Its zero value chooses nothing.
type Node struct {
	Slot int32 // of its hits
	Role Role
	// FoldCase matches the names of its members as encoding/json does: exactly if it can, or else in any letter case.
	FoldCase bool
	// Each, if set, stands for every element of an array.
	Each *Node

	members  []member
	indexed  bool       // the name of a member is a number, and so may choose an element
	initials [32]uint32 // by length: a bit for the first letter of each name
}

type member struct {
	name string
	node *Node
}

// Member returns the node of a member, which it adds if need be.
func (n *Node) Member(name string) *Node {
	for _, m := range n.members {
		if m.name == name {
			return m.node
		}
	}
	child := &Node{FoldCase: n.FoldCase}
	n.Alias(name, child)
	return child
}

// Alias makes a name lead to a node, unless it leads to another.
func (n *Node) Alias(name string, child *Node) {
	n.members = append(n.members, member{name, child})
	n.indexed = n.indexed || name != "" && name[0]-'0' <= 9
	if name != "" && utf8.RuneCountInString(name) == len(name) {
		n.initials[len(name)%32] |= 1 << (name[0] % 32) // which is the same for either case
		return
	}
	for i := range n.initials {
		n.initials[i] = 1<<32 - 1
	}
}

// mayHave rules out most ASCII names at once.
func (n *Node) mayHave(length int, initial byte) bool {
	return n.initials[length&31]>>(initial&31)&1 != 0
}

func (n *Node) find(name []byte) *Node {
	for _, m := range n.members {
		if m.name == string(name) {
			return m.node
		}
	}
	for i := 0; n.FoldCase && i < len(n.members); i++ {
		if strings.EqualFold(n.members[i].name, unsafe.String(unsafe.SliceData(name), len(name))) {
			return n.members[i].node
		}
	}
	return nil
}

func (n *Node) element(index int) *Node {
	switch {
	case n == nil:
		return nil
	case n.indexed && !n.FoldCase:
		var digits [20]byte
		return n.find(strconv.AppendInt(digits[:0], int64(index), 10))
	}
	return n.Each
}
