package store

import "github.com/mrt/mrt/runtime/internal/desc"

type lineV1 struct {
	File                 string
	Offset, From, Number int64
}

func freezeLine(l desc.Line) lineV1 { return lineV1{l.File, l.Offset, l.From, l.Number} }

func (v lineV1) thaw() desc.Line {
	return desc.Line{RecordPosition: desc.RecordPosition{File: v.File, Offset: v.Offset}, From: v.From, Number: v.Number}
}

type lineCountV1 struct {
	File              string
	Start, End, Feeds int64
}

func freezeLineCount(c desc.LineCount) lineCountV1 {
	return lineCountV1{c.File, c.Start, c.End, c.Feeds}
}

func (v lineCountV1) thaw() desc.LineCount {
	return desc.LineCount{File: v.File, ByteRange: desc.ByteRange{Start: v.Start, End: v.End}, Feeds: v.Feeds}
}
