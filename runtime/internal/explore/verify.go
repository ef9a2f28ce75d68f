package explore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/mrt/mrt/internal/block"
	"github.com/mrt/mrt/internal/rowin"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/runtime/internal/infer"
)

// A verifier checks a proposed type by having the binder read the sample into it.
type verifier struct {
	*dataset
	sample *sample
	good   map[recordPlace]bool // the places of the sample's records; built when the binder first drops one
}

type recordPlace struct {
	file   string
	offset int64
}

// repair changes a row's type until the binder accepts every record of the sample.
func (v *verifier) repair(ctx context.Context, row *infer.Type) error {
	if row.Kind == infer.Struct {
		v.repairFields(ctx, row.Fields)
	} else if v.try(ctx, row) != nil {
		*row = infer.Type{Kind: infer.Any, Count: row.Count}
	}
	return ctx.Err()
}

// repairFields bisects the fields to find those that the binder refuses. Each is widened, or else left to the row's flow.Rest.
func (v *verifier) repairFields(ctx context.Context, fields []infer.Field) {
	if !slices.ContainsFunc(fields, func(f infer.Field) bool { return f.GoName != "" }) {
		return
	}
	row := &infer.Type{Kind: infer.Struct, Fields: fields}
	refusal := v.try(ctx, row)
	switch {
	case refusal == nil:
	case len(fields) > 1:
		v.repairFields(ctx, fields[:len(fields)/2])
		v.repairFields(ctx, fields[len(fields)/2:])
	default:
		proposed := *fields[0].Type
		if !fields[0].Widen(refusal.Error()) || v.try(ctx, row) != nil {
			*fields[0].Type = proposed
			fields[0].Drop(refusal.Error())
		}
	}
}

// try returns the first reason why the binder refuses the sample with a type, or nil.
func (v *verifier) try(ctx context.Context, row *infer.Type) (refusal error) {
	t := row.Reflect()
	binder, err := rowin.New(t)
	if err != nil {
		return err
	}
	rows := reflect.MakeSlice(reflect.SliceOf(t), batchRows, batchRows)
	var cutter block.Cutter
	fill := func(b keptBlock) {
		source := *b.source
		source.Decimal = string(v.in.Decimal) // this may have been detected from the sample, after the block was read
		// The binder plans anew whenever the source changes, and needs only the folders of the file's name, so the base name is dropped.
		source.File = source.File[:bytes.LastIndexByte(source.File, '/')+1]
		cutter.Reset(&source, b.Block.Block, b.Bytes, 0)
		for records := cutter.Next(batchRows); records != nil && refusal == nil; records = cutter.Next(batchRows) {
			rows.Clear()
			for _, dropped := range binder.Fill(&cutter, records, rows.UnsafePointer(), new(wire.Position)) {
				at := slices.IndexFunc(records, func(r block.Record) bool { return r.Position == dropped.Position })
				refusal = cmp.Or(refusal, v.refusalOf(recordPlace{shortName(string(b.source.File)), cutter.Offset(&records[at])}, dropped.Err))
			}
		}
	}
	for _, p := range v.sample.splits {
		if len(p.blocks) > 0 && p.blocks[0].source.Layout != nil {
			refusal = cmp.Or(refusal, v.readAgain(ctx, p, binder, fill))
			continue
		}
		for _, b := range p.blocks {
			fill(b)
		}
	}
	return cmp.Or(refusal, checkFound(row, binder))
}

// readAgain reads a split again, for the formats whose blocks hold only the fields that a row asks for.
func (v *verifier) readAgain(ctx context.Context, p sampledSplit, binder *rowin.Binder, fill func(keptBlock)) error {
	last, again := p.blocks[len(p.blocks)-1], new(sample)
	v.walk(ctx, p.Split, binder.FieldNames(), again, blockVisitor{
		file: func(*wire.Source) bool { return true },
		block: func(b keptBlock) bool {
			fill(b)
			return string(b.source.File) != string(last.source.File) || b.End < last.End
		},
	})
	for _, fault := range again.faults {
		if !slices.ContainsFunc(v.sample.faults, func(known error) bool { return known.Error() == fault.Error() }) {
			return fault
		}
	}
	return nil
}

// refusalOf explains why a record was dropped. It returns nil for a record that is not in the sample, such as a bad one.
func (v *verifier) refusalOf(at recordPlace, reason error) error {
	if v.good == nil {
		v.good = map[recordPlace]bool{}
		for _, r := range v.sample.records {
			v.good[recordPlace{r.File.Name, r.Offset}] = true
		}
	}
	if !v.good[at] {
		return nil
	}
	return fmt.Errorf("in %s, %s", at.file, describe(reason))
}

// checkFound refuses a field that has values in the sample, but that the binder has found no column for.
func checkFound(row *infer.Type, binder *rowin.Binder) error {
	for _, report := range binder.Reports() {
		hasValues := func(f infer.Field) bool { return f.GoName == report.Field && f.Nulls < f.Count }
		if !report.Found && slices.ContainsFunc(row.Fields, hasValues) {
			return errors.New("its file does not give it that name")
		}
	}
	return nil
}
