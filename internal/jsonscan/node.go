package jsonscan

import (
	"strconv"
	"unicode/utf8"
	"unsafe"
)

// A HitRule says when a node's value is a hit.
type HitRule uint8

// The roles.
const (
	Unwanted HitRule = iota // never: it only leads to others
	Wanted                  // always
	Parent                  // only if it is not an object, so that the caller can report why its members are missing
)

// A Node stands for the values at one path. Its zero value chooses nothing.
type Node struct {
	Slot int32 // the slot that its hits get
	Role HitRule
	// Resolve, if set, is asked for the node of a name that is not yet among the members, and returns nil if there is none. It must
	// always give the same answer, and must not keep the name. A name that starts with none of the [Node.Initials] may not be asked
	// about.
	Resolve func(name string) *Node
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
	child := new(Node)
	n.members = append(n.members, member{name, child})
	n.indexed = n.indexed || name != "" && name[0]-'0' <= 9
	if name != "" && utf8.RuneCountInString(name) == len(name) {
		n.initials[len(name)%32] |= 1 << (name[0] % 32) // the remainder is the same in either letter case
		return child
	}
	n.Initials(name)
	return child
}

// Initials makes the scan look up every name that starts with the same letter as this one, in either case.
func (n *Node) Initials(name string) {
	letters := uint32(1<<32 - 1)
	if name != "" && name[0] < utf8.RuneSelf {
		letters = 1 << (name[0] % 32)
	}
	for i := range n.initials {
		n.initials[i] |= letters
	}
}

// mayHave is a quick filter on a name's length and first letter, which rules out most ASCII names.
func (n *Node) mayHave(length int, initial byte) bool {
	return n.initials[length&31]>>(initial&31)&1 != 0
}

// Child returns the node that stands for a member, or nil.
func (n *Node) Child(name []byte) *Node {
	for _, m := range n.members {
		if m.name == string(name) {
			return m.node
		}
	}
	if n.Resolve == nil {
		return nil
	}
	child := n.Resolve(unsafe.String(unsafe.SliceData(name), len(name)))
	if child != nil {
		n.members = append(n.members, member{string(name), child})
	}
	return child
}

func (n *Node) element(index int) *Node {
	switch {
	case n == nil:
		return nil
	case n.indexed:
		var digits [20]byte
		return n.Child(strconv.AppendInt(digits[:0], int64(index), 10))
	}
	return n.Each
}
