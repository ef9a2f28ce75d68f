package input

import (
	"cmp"
	"slices"

	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/runtime/internal/blob"
	"github.com/mrt/mrt/runtime/internal/desc"
)

const (
	// A reader reads a little before a split to find its first line, and after it to finish its last line.
	lookBack, lookAhead = 4 << 10, 32 << 10
	// An object of up to this size is fetched whole, whichever parts of it are read.
	smallObject = 256 << 10
	footerSize  = 64 << 10
)

// An openSplit is a split of an object whose bytes are already being fetched.
type openSplit struct {
	desc.Split
	file blob.File
}

// Expect announces the splits that will be opened next, so that objects are fetched while earlier ones are mapped. If limits is
// not nil, it holds the most bytes that will be read of each split.
func (u *unpacker) Expect(splits []desc.Split, limits []int64) {
	for i, s := range splits {
		if !blob.IsObject(s.File.Path) {
			continue
		}
		length := s.Length
		if limits != nil {
			length = min(length, limits[i])
		}
		if file, err := u.openAhead(s, length); err == nil { // an error recurs when the split is opened
			u.expected = append(u.expected, openSplit{s, file})
		}
	}
}

// releaseExpected releases the splits that were announced but never opened.
func (u *unpacker) releaseExpected() {
	for _, e := range slices.Backward(u.expected) {
		e.file.Release()
	}
	u.expected = nil
}

func (u *unpacker) openAhead(s desc.Split, length int64) (blob.File, error) {
	f := s.File
	file, err := u.stores.Open(refOf(f))
	switch {
	case err != nil:
		return nil, accessError(f.Path, err)
	case f.Opaque:
	case f.Size <= smallObject:
		file.Expect(blob.Span{End: f.Size})
	case f.Content == filetype.Zip, TraitsOf(u.options.Format).Stored != filetype.Plain && !f.Content.Packed():
		file.Expect(blob.Span{End: endSize}, blob.Span{Start: f.Size - footerSize, End: f.Size})
	default:
		file.ExpectStream(blob.Span{Start: s.Start - lookBack, End: s.Start + length + lookAhead})
	}
	return file, nil
}

// open opens the current split's file, and finds its size and type if the listing has not. It may return a file together with an error.
func (u *unpacker) open() (file blob.File, err error) {
	if len(u.expected) > 0 && u.expected[0].Split == u.split {
		file, u.expected = u.expected[0].file, u.expected[1:]
	} else if file, err = u.openAhead(u.split, u.split.Length); err != nil {
		return nil, err
	}
	if f := u.split.File; f.Unsized && !f.Opaque && !u.leaveOut(f.Path) {
		measured := *f
		measured.Size = file.Size()
		if _, err := file.ReadAt(nil, 0); err != nil { // an empty read returns the error, if the size could not be found
			return file, cmp.Or(u.ctx.Err(), accessError(f.Path, err))
		}
		u.split.File, u.split.Length = &measured, measured.Size
	}
	if !u.split.File.Unsniffed || u.leaveOut(u.split.File.Path) {
		return file, nil
	}
	own := *u.split.File
	if err := sniffOpen(&own, file, &u.ends); err != nil {
		return file, cmp.Or(u.ctx.Err(), accessError(own.Path, err))
	}
	u.split.File = &own
	return file, nil
}
