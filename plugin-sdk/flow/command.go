package flow

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/mrt/mrt/internal/call"
	"github.com/mrt/mrt/internal/jsonscan"
	"github.com/mrt/mrt/internal/rowin"
	"github.com/mrt/mrt/internal/wire"
	"github.com/mrt/mrt/plugin-sdk/internal/own"
	"github.com/mrt/mrt/plugin-sdk/internal/rowout"
	"github.com/mrt/mrt/plugin-sdk/internal/stages"
)

// Command passes rows through the program that the spec's [commands.NAME] gives, such as a Python script. Each row
// goes to it as JSON, as [Write] would spell it, and its result fills an Out, as in [Read]:
//
//	entities := flow.Command[entity](documents, "tagger")
//
// The program's processes serve the whole job. Each reads a batch as a line with a JSON array from file descriptor 3,
// and writes a line with an array of as many results to descriptor 4. In place of that it may write
// {"error": "...", "traceback": "...", "temporary": false}. Failures are then handled as in [Call].
func Command[Out, In any](rows *Rows[In], name string) *Rows[Out] {
	return commandStep(rows, name, func(row *In) (struct{}, In) { return struct{}{}, *row }, func(_ *struct{}, result Out) Out { return result })
}

// Annotate is [Command] for a program that needs only a part of each row, or gives only a part of the next.
// It sends what send returns, and combines the row with its result, so the rest of the row never passes through the program.
func Annotate[In, Sent, Result, Out any](rows *Rows[In], name string, send func(row *In) Sent, combine func(row *In, result Result) Out) *Rows[Out] {
	return commandStep(rows, name, func(row *In) (In, Sent) {
		sent := send(row)
		return own.Keep(*row), sent
	}, combine)
}

// A commandRow is what a step keeps of a row, and the JSON that it sends.
type commandRow[Kept any] struct {
	kept Kept
	json []byte
}

func commandStep[In, Kept, Sent, Result, Out any](rows *Rows[In], name string, split func(*In) (Kept, Sent), combine func(*Kept, Result) Out) *Rows[Out] {
	p, verb := rows.pipeline, name
	badName := stages.CheckName(name)
	if badName != nil {
		verb = "command"
	}
	out := newRows[Out](p, verb, "")
	step := out.step
	p.MarkCalling(step, name)
	encoder, unsendable := rowout.New(reflect.TypeFor[Sent](), wire.RowFormat{Format: "jsonl"})
	decoder, unreadable := rowin.NewValueReader(reflect.TypeFor[Result]())
	p.Fail(step, errors.Join(badName, unsendable, unreadable))

	finish := func(row *commandRow[Kept], text *[]byte, made *Out) error {
		var result Result
		if err := decoder.Read(*text, unsafe.Pointer(&result)); err != nil {
			return fmt.Errorf("the result of command %q, %.200s, does not fit %T: %w", name, *text, result, err)
		}
		*made = combine(&row.kept, result)
		return nil
	}
	var queue *callQueue[commandRow[Kept], []byte, Out] // one for all the ways by which rows reach the step
	rows.feed(step, func(int) taker[In] {
		if queue == nil {
			// Each process has a second batch ready, so that it never waits for this one to make it.
			size, broker := p.Work.Commands[name], p.Broker()
			options := CallOptions{Rows: size.BatchRows, InFlight: 2 * size.Processes}.withDefaults()
			queue = newCallQueue(out, options, callLoad{batchBytes: 4 << 20, leastBatches: 2}, func(ctx context.Context, rows []commandRow[Kept]) ([][]byte, error) {
				return runCommand(ctx, broker, name, rows)
			}, finish)
		}
		sizer := own.NewSizer(reflect.TypeFor[Kept]())
		var text []byte
		return func(rows batch[In]) {
			each(p, step, rows, func(rows batch[In]) error {
				for i := 0; i < len(rows) && p.Wants(rows[i].from); i++ {
					rows[i].begin(p.Activity, i)
					kept, sent := split(rows[i].row)
					text = encoder.Append(text[:0], unsafe.Pointer(&sent))
					queue.add(commandRow[Kept]{kept, bytes.Clone(text)}, rows[i].from, len(text)+sizeOf(sizer, &kept, 1))
				}
				return nil
			})
		}
	})
	return out
}

// runCommand is one try of a batch. It returns the JSON of each result.
func runCommand[Kept any](ctx context.Context, broker stages.Broker, name string, rows []commandRow[Kept]) ([][]byte, error) {
	size := len("[]\n")
	for _, row := range rows {
		size += len(row.json) + len(",")
	}
	line := append(make([]byte, 0, size), '[')
	for _, row := range rows {
		line = append(append(line, row.json...), ',')
	}
	batch := wire.CommandBatch{Command: name, Line: append(line[:len(line)-1], ']', '\n')}
	reply, err := broker.Run(ctx, batch)
	if err == nil && reply.Problem != "" && !reply.Blameless && len(rows) == 1 {
		reply, err = broker.Run(ctx, batch) // a process may die by chance, so a row is blamed only if that happens again
	}
	if err != nil {
		return nil, call.Blameless(err)
	}
	if reply.Problem == "" {
		return resultsIn(reply.Line, name)
	}
	err = fmt.Errorf("command %q %s", name, reply.Problem)
	if reply.Blameless {
		err = call.Blameless(fmt.Errorf("%w. No record is at fault", err))
	}
	return nil, &call.Panic{Err: err, Stack: reply.Output}
}

// resultsIn cuts a reply into its results, or returns the error that it reports.
func resultsIn(line []byte, name string) (results [][]byte, _ error) {
	var scanner jsonscan.Scanner
	line = bytes.TrimSpace(line)
	if utf8.Valid(line) && scanner.Scan(line, nil) && line[0] == '[' {
		scanner.Items(line, func(item []byte) bool { results = append(results, bytes.Clone(item)); return true })
		return results, nil
	}
	var report struct {
		Error, Traceback string
		Temporary        bool
	}
	if json.Unmarshal(line, &report) != nil || report.Error == "" {
		return nil, call.Blameless(fmt.Errorf(`command %q replied %.200q: write one line of UTF-8 for each batch, with a JSON array of its results or an object with "error"`, name, line))
	}
	err := fmt.Errorf("command %q reported %s", name, report.Error)
	if report.Temporary {
		err = Temporary(err)
	}
	return nil, &call.Panic{Err: err, Stack: strings.TrimSpace(report.Traceback)}
}
