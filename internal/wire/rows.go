package wire

import "maps"

// StepRows counts the rows that have passed one step of a pipeline.
type StepRows struct {
	Step string `json:"step"`
	In   int64  `json:"in,omitempty"`
	Out  int64  `json:"out,omitempty"`
	// Sides has the left and the right side of a join, and is nil for any other step.
	Sides []SideRows `json:"sides,omitempty"`
}

// SideRows counts the rows of one side of a join. Rows without a match are dropped in many places, so their number is found by
// subtracting the rows with a match from all rows.
type SideRows struct {
	Keyed int64 `json:"keyed,omitempty"` // the rows whose key has been made
	// Matched counts the rows with a match that no other task can count.
	Matched int64 `json:"matched,omitempty"`
	// Shared counts the rows with a match that several tasks have a copy of, by the hash of their key, so that they count only once.
	Shared map[uint64]int64 `json:"shared,omitempty"`
	// Merged says that repeated keys were dropped from a side of which only the keys matter, so its count of matches is too low.
	Merged bool `json:"merged,omitempty"`
}

// Add adds the counts of another task, or of another part of one.
func (s *StepRows) Add(other *StepRows) {
	s.In, s.Out = s.In+other.In, s.Out+other.Out
	if s.Sides == nil && other.Sides != nil {
		s.Sides = make([]SideRows, len(other.Sides))
	}
	for i := range min(len(s.Sides), len(other.Sides)) {
		own, more := &s.Sides[i], &other.Sides[i]
		own.Keyed, own.Matched, own.Merged = own.Keyed+more.Keyed, own.Matched+more.Matched, own.Merged || more.Merged
		if own.Shared == nil {
			own.Shared = maps.Clone(more.Shared)
		} else {
			maps.Copy(own.Shared, more.Shared)
		}
	}
}

// Share notes that the copies of a key's rows have found a match.
func (s *SideRows) Share(hash uint64, rows int64) {
	if s.Shared == nil {
		s.Shared = map[uint64]int64{}
	}
	s.Shared[hash] = rows
}

// AllMatched returns the rows with a match, once all tasks of the join have been added.
func (s *SideRows) AllMatched() int64 {
	all := s.Matched
	for _, rows := range s.Shared {
		all += rows
	}
	return all
}
