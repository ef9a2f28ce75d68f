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

// Command passes rows through another program, such as a Python script, which the spec's [commands.NAME] table
// describes. Each row is sent as JSON, as [Write] writes it in JSON Lines, so the field UserID arrives as "user_id".
// Its result fills an Out as a record of JSON does in [Read]. Rows keep their order.
//
//	entities := flow.Command[entity](documents, "tagger")
//
// To drop rows, let the program return null, make Out a pointer, and add a [Filter]. For several rows from one, return
// a list and add a [FlatMap].
//
// The program's processes start when they are first needed and serve all the job's tasks, so it should load a model
// only once. Each finds its number, from 0, in MRT_SLOT, and their count in MRT_SLOTS. Each reads a line from file
// descriptor 3, which holds a JSON array of up to batch_rows rows. It then writes and flushes one line of up to 512 MiB
// on descriptor 4, and so on until its input ends. Its stdout and stderr go to the task's log. What mrt does next
// depends on the reply:
//
//   - An array with one result for each row is passed on. A result that does not fit Out makes its record a bad one.
//   - After {"error": "...", "traceback": "..."}, the batch is halved until the bad record is found, as in [Call].
//   - If that object also has "temporary": true, the batch is tried again, ten times in about a minute.
//   - If the program dies or does not reply within its timeout, it is started again and the batch is halved. A record
//     is blamed only if it fails alone twice.
//   - If it dies before it reads, writes anything else, or gives too few or too many results, the job fails.
func Command[Out, In any](rows *Rows[In], name string) *Rows[Out] {
	return commandStep(rows, name, func(row *In) (struct{}, In) { return struct{}{}, *row }, func(_ *struct{}, result Out) Out { return result })
}

// Annotate is like [Command], for a program that needs only a part of each row. The program gets what send returns, and
// combine makes the next row from the whole row and the program's result. The other fields never pass through the
// program.
//
//	all := flow.Annotate(documents, "score",
//		func(d *document) string { return d.Text },
//		func(d *document, score float64) scored { return scored{*d, score} })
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
	var queue *callQueue[commandRow[Kept], []byte, Out] // shared by all the branches that lead to the step
	rows.feed(step, func(int) consumer[In] {
		if queue == nil {
			// Keep a second batch ready for each process, so that the process never waits for this task to make one.
			size, broker := p.Work.Commands[name], p.Broker()
			options := CallOptions{Rows: size.BatchRows, InFlight: 2 * size.Processes}.withDefaults()
			queue = newCallQueue(out, options, queueLimits{batchBytes: 4 << 20, leastBatches: 2}, func(ctx context.Context, rows []commandRow[Kept]) ([][]byte, error) {
				return runCommand(ctx, broker, name, rows)
			}, finish)
		}
		sizer := own.NewSizer(reflect.TypeFor[Kept]())
		var text []byte
		return func(rows batch[In]) {
			tryRows(p, step, rows, func(rows batch[In]) error {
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

// runCommand makes one attempt at a batch, and returns the JSON of each result.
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
