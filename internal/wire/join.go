package wire

// A JoinKind says which rows a join gives.
type JoinKind string

// The kinds.
const (
	Inner JoinKind = "inner"
	Outer JoinKind = "left"
	Semi  JoinKind = "semi"
	Anti  JoinKind = "anti"
	AsOf  JoinKind = "asof" // its records are as package asof says, and its table is sorted
)

// KeepsUnmatched reports whether a left row without a match can be part of the join's result.
func (k JoinKind) KeepsUnmatched() bool { return k != Inner && k != Semi }

// The order of a join's record starts with one of these, so a key's right rows come first.
const (
	RightRow byte = iota
	LeftRow
	CopiedLeftRow // a left row that was sent to several tasks, of which at least one has a match
)

// KeepsOnlyKeys reports whether a join needs only the keys of one side, and not its values.
func (n *Node) KeepsOnlyKeys(side int) bool {
	return side == Right && (n.Join == Semi || n.Join == Anti)
}
