package sdktest_test

import (
	"fmt"
	"log"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

func words(t *sdk.Task, r *sdk.Record) error {
	for w := range sdk.Words(r.Value) {
		t.EmitInt(w, 1)
	}
	return nil
}

func ExampleRun() {
	job := sdk.Job{Mapper: sdk.MapFunc(words), Combiner: sdktest.Sum}
	result, err := sdktest.Run(job, sdktest.Lines("a.txt", "to be or\nnot to be\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Text())
	// Output:
	// be	2
	// not	1
	// or	1
	// to	2
}

func ExampleOptions_Run() {
	result, err := sdktest.Options{ReduceTasks: 2}.Run(sdk.Job{Reducer: sdktest.Max},
		sdktest.KeyValues("monday", "a\t3\nb\t7\n"),
		sdktest.KeyValues("tuesday", "a\t5\nc\t-1\n"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Parts, result.Counters["MAP_INPUT_RECORDS"])
	// Output: [[{a 5} {c -1}] [{b 7}]] 4
}

func ExampleRun_error() {
	numbers := sdk.MapFunc(func(_ *sdk.Task, r *sdk.Record) error {
		_, err := sdk.Int(r.Value)
		return err
	})
	_, err := sdktest.Run(sdk.Job{Mapper: numbers}, sdktest.Lines("a.txt", "10\nten\n"))
	fmt.Println(err)
	// Output: the Mapper failed on a.txt at offset 3: "ten" is not a 64-bit decimal integer
}
