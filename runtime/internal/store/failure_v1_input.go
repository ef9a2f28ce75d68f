package store

import (
	"github.com/mrt/mrt/internal/filetype"
	"github.com/mrt/mrt/internal/names"
	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/spec"
)

func freezeOptions(o desc.ReadOptions) optionsV1 {
	return optionsV1{
		Format: string(o.Format), Separator: o.Separator, Delimiter: o.Delimiter, Header: o.Header, SkipRows: o.SkipRows, MaxRecord: o.MaxRecord,
		RecordStart: o.RecordStart, Encoding: o.Encoding, Records: o.Records, Columns: o.Columns, Fields: convertAll(o.Fields, freezeFieldName),
		NoQuoting: o.NoQuoting, SureQuoting: o.SureQuoting, Backslash: o.Backslash, ShortRows: o.ShortRows, Dir: o.Dir, Exclude: o.Exclude,
		Decoder: o.Decoder, DecoderDir: o.DecoderDir, DecoderFiles: o.DecoderFiles, Env: o.Env, Timeout: o.Timeout, Memory: o.Memory, SectionSize: o.SectionSize,
		Nulls: o.Nulls, Decimal: string(o.Decimal), RawFiles: o.RawFiles, IgnoreZeros: o.IgnoreZeros, NoUnpacking: o.NoUnpacking,
	}
}

func (v optionsV1) thaw() desc.ReadOptions {
	return desc.ReadOptions{
		Format: spec.InputFormat(v.Format), Separator: v.Separator, Delimiter: v.Delimiter, Header: v.Header, SkipRows: v.SkipRows, MaxRecord: v.MaxRecord,
		RecordStart: v.RecordStart, Encoding: v.Encoding, Records: v.Records, Columns: v.Columns, Fields: convertAll(v.Fields, fieldNameV1.thaw),
		NoQuoting: v.NoQuoting, SureQuoting: v.SureQuoting, Backslash: v.Backslash, ShortRows: v.ShortRows, Dir: v.Dir, Exclude: v.Exclude,
		Decoder: v.Decoder, DecoderDir: v.DecoderDir, DecoderFiles: v.DecoderFiles, Env: v.Env, Timeout: v.Timeout, Memory: v.Memory, SectionSize: v.SectionSize,
		Nulls: v.Nulls, Decimal: spec.DecimalMark(v.Decimal), RawFiles: v.RawFiles, IgnoreZeros: v.IgnoreZeros, NoUnpacking: v.NoUnpacking,
	}
}

func freezeFieldName(f names.Name) fieldNameV1 { return fieldNameV1{f.Path, f.Alias} }

func (v fieldNameV1) thaw() names.Name { return names.Name{Path: v.Path, Alias: v.Alias} }

func freezeRead(r desc.Read) readV1 {
	return readV1{
		Input: r.Input, Limits: r.Limits, Records: r.Records, Runs: convertAll(r.Runs, freezeRun),
		Splits: convertAll(r.Splits, func(s desc.Split) splitV1 {
			return splitV1{freezeFile(s.File), s.Start, s.Length, s.FirstRecord.Offset, s.FirstRecord.InArray}
		}),
	}
}

func (v readV1) thaw() desc.Read {
	return desc.Read{
		Input: v.Input, Limits: v.Limits, Records: v.Records, Runs: convertAll(v.Runs, stageRunV1.thaw),
		Splits: convertAll(v.Splits, func(s splitV1) desc.Split {
			return desc.Split{File: s.File.thaw(), Start: s.Start, Length: s.Length, FirstRecord: desc.FirstRecord{Offset: s.FirstRow, InArray: s.InArray}}
		}),
	}
}

func freezeFile(f *desc.InputFile) inputFileV1 {
	v := inputFileV1{
		Path: f.Path, Size: f.Size, ModTime: f.ModTime, ChangeTime: f.ChangeTime, Inode: f.Inode, Fingerprint: f.Fingerprint,
		Errno: f.Errno, Content: uint8(f.Content), UTF16: f.UTF16, Opaque: f.Opaque, WindowLog: f.WindowLog, Encoded: f.Encoded,
		Version: f.Version, Unsniffed: f.Unsniffed, Sequential: f.Sequential, Unsized: f.Unsized, Replaced: f.Replaced, Binary: f.Binary,
	}
	if f.Stdin != nil {
		v.StdinPath, v.StdinDigest = f.Stdin.Path, f.Stdin.Digest
	}
	if f.Damage != nil {
		v.Damage = new(freezeBadFile(*f.Damage))
	}
	return v
}

func (v inputFileV1) thaw() *desc.InputFile {
	f := &desc.InputFile{
		Path: v.Path, Size: v.Size, ModTime: v.ModTime, ChangeTime: v.ChangeTime, Inode: v.Inode, Fingerprint: v.Fingerprint,
		Errno: v.Errno, Content: filetype.Type(v.Content), UTF16: v.UTF16, Opaque: v.Opaque, WindowLog: v.WindowLog, Encoded: v.Encoded,
		Version: v.Version, Unsniffed: v.Unsniffed, Sequential: v.Sequential, Unsized: v.Unsized, Replaced: v.Replaced, Binary: v.Binary,
	}
	if v.StdinPath != "" {
		f.Stdin = &desc.Spool{Path: v.StdinPath, Digest: v.StdinDigest}
	}
	if v.Damage != nil {
		f.Damage = new(v.Damage.thaw())
	}
	return f
}
