package sdk_test

import (
	"fmt"
	"iter"
	"log"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

// Word count. A plugin's main function would call sdk.Serve(job).
func Example() {
	words := func(t *sdk.Task, r *sdk.Record) error {
		for w := range sdk.Words(r.Value) {
			t.EmitInt(w, 1)
		}
		return nil
	}
	sum := func(t *sdk.Task, word []byte, counts iter.Seq[[]byte]) error {
		var total int64
		for count := range counts {
			n, err := sdk.Int(count)
			if err != nil {
				return err
			}
			total += n
		}
		t.EmitInt(word, total)
		return nil
	}
	job := sdk.Job{Mapper: sdk.MapFunc(words), Combiner: sdk.ReduceFunc(sum), Reducer: sdk.ReduceFunc(sum)}

	result, err := sdktest.Run(job, sdktest.Lines("a.txt", "row row\nrow ashore\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Text())
	// Output:
	// ashore	1
	// row	3
}

// Each sensor's highest reading: the reducer needs only the first value.
func ExampleTask_EmitOrdered() {
	byReading := func(t *sdk.Task, r *sdk.Record) error {
		reading, err := sdk.Int(r.Value)
		if err != nil {
			return err
		}
		t.EmitOrdered(r.Key, sdk.Order{}.IntDesc(reading), []byte(r.File()))
		return nil
	}
	highest := func(t *sdk.Task, sensor []byte, files iter.Seq[[]byte]) error {
		for file := range files {
			order := sdk.ReadOrder(t.Order())
			t.Emit(sensor, fmt.Appendf(nil, "%d on %s", order.IntDesc(), file))
			break
		}
		return nil
	}
	result, err := sdktest.Run(sdk.Job{Mapper: sdk.MapFunc(byReading), Reducer: sdk.ReduceFunc(highest)},
		sdktest.KeyValues("monday", "roof\t9\ncellar\t-2\n"),
		sdktest.KeyValues("tuesday", "roof\t10\ncellar\t-11\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Text())
	// Output:
	// cellar	-2 on monday
	// roof	10 on tuesday
}

type longLines struct {
	MinLength int `toml:"min_length"`
}

func (l *longLines) Setup(t *sdk.Task) error { return t.Params(l) }

func (l *longLines) Map(t *sdk.Task, r *sdk.Record) error {
	if len(r.Value) < l.MinLength {
		t.Counter("short").Add(1)
		return nil
	}
	t.EmitInt(r.Value, r.Offset)
	return nil
}

func ExampleTask_Params() {
	options := sdktest.Options{Params: "min_length = 4", MapOnly: true}
	result, err := options.Run(sdk.Job{Mapper: &longLines{}}, sdktest.Lines("a.txt", "one\ntwo\nthree\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Records(), result.Counters["short"])
	// Output: [{three 8}] 2
}

func ExamplePartitionFunc() {
	byLength := sdk.PartitionFunc(func(key []byte, partitions int) int { return len(key) % partitions })
	result, err := sdktest.Options{ReduceTasks: 2}.Run(sdk.Job{Partitioner: byLength}, sdktest.KeyValues("a.tsv", "ccc\t3\nbb\t2\na\t1\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Parts)
	// Output: [[{bb 2}] [{a 1} {ccc 3}]]
}

func ExampleWords() {
	for w := range sdk.Words([]byte(" well,\tthen ")) {
		fmt.Printf("%q\n", w)
	}
	// Output:
	// "well,"
	// "then"
}
