package plan

import (
	"context"
	"iter"
	"slices"

	"github.com/mrt/mrt/runtime/internal/desc"
	"github.com/mrt/mrt/runtime/internal/input"
	"github.com/mrt/mrt/runtime/spec"
)

// ReadOptions returns how an input is read, apart from the limits that the budget sets.
func ReadOptions(s *spec.Spec, in spec.Input) (o desc.ReadOptions, err error) {
	o = desc.ReadOptions{
		Format: in.Format, Separator: in.Separator, Delimiter: in.Delimiter, RecordStart: in.RecordStart, Encoding: in.Encoding,
		Header: in.Header, SkipRows: in.SkipRows, Backslash: in.Escape == spec.ByBackslash, ShortRows: in.ShortRows,
		Records: in.Records, Columns: in.Columns, Nulls: in.Nulls, Decimal: in.Decimal, Dir: in.Dir, Exclude: in.Exclude,
		RawFiles: in.RawFiles, IgnoreZeros: in.IgnoreZeros, NoUnpacking: !in.Unpacks(), SectionSize: in.SplitSize(),
	}
	if in.Quoting != nil {
		o.SureQuoting, o.NoQuoting = *in.Quoting, !*in.Quoting
	}
	if in.Decoder != nil {
		o.Decoder, o.DecoderDir, o.Env, o.Timeout = in.Decoder, in.DecoderDir, desc.Environment(s.Env), s.Runtime.Timeout
		o.DecoderFiles, err = input.DecoderFiles(in.Decoder, in.DecoderDir)
	}
	return o, err
}

// Options returns how one of the stage's inputs is read.
func (s *Stage) Options(i int, l desc.Limits) (o desc.ReadOptions) {
	if i < len(s.reading) {
		o = s.reading[i]
	}
	o.MaxRecord, o.Memory, o.Threads = int64(l.MaxRecord), l.DecodeMemory, l.DecodeThreads
	return o
}

// Align finds where the records of each split begin, in the formats that need a pass over their files for that.
func (p *Plan) Align(ctx context.Context, b Budget) error {
	for _, stage := range p.Listed {
		for i := range stage.Inputs {
			var splits []*desc.Split
			add := func(read desc.Read) {
				for s := 0; s < len(read.Splits) && read.Input == i; s++ {
					splits = append(splits, &read.Splits[s])
				}
			}
			for _, m := range stage.Maps {
				add(m.Read)
			}
			for _, read := range stage.Samples {
				add(read)
			}
			if err := input.Align(ctx, splits, stage.Options(i, b.Limits), b.Workers, p.Spec.Runtime.SkipFiles > 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// Files yields all input files.
func (p *Plan) Files() iter.Seq[*desc.InputFile] {
	return func(yield func(*desc.InputFile) bool) {
		for _, stage := range p.Listed {
			for _, files := range stage.Files {
				for i := range files {
					if !yield(&files[i]) {
						return
					}
				}
			}
		}
	}
}

// ReadsStdin reports whether some input is standard input.
func (p *Plan) ReadsStdin() bool {
	for f := range p.Files() {
		if f.Stdin != nil {
			return true
		}
	}
	return false
}

// Check refuses input that cannot be read, beyond what runtime.skip_files allows.
func (p *Plan) Check() (warnings []string, err error) {
	var refused []desc.BadFile
	warnings = slices.Concat(p.EmptyInputs, p.warnings)
	for _, stage := range p.Listed {
		for i, files := range stage.Files {
			more, bad, err := input.Check(files, stage.reading[i])
			if err != nil {
				return nil, err
			}
			warnings, refused = append(warnings, more...), append(refused, bad...)
		}
	}
	if allowed := p.Spec.Runtime.SkipFiles; len(refused) > allowed {
		return nil, input.TooManyBad(refused, allowed)
	}
	return warnings, nil
}
