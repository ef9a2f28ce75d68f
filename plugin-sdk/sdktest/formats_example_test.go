package sdktest_test

import (
	"fmt"
	"io"
	"log"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

func ExampleCSV() {
	job := sdk.Job{Mapper: sdk.MapFunc(func(t *sdk.Task, r *sdk.Record) error {
		n, err := sdk.Int(r.Field("count"))
		t.EmitInt(r.FieldAt(0), n)
		return err
	})}
	result, err := sdktest.Run(job, sdktest.CSV("a.csv", "Item, Count\n\"5\"\", steel\",3\n"))
	fmt.Println(result.Records(), err)
	_, err = sdktest.Run(job, sdktest.CSV("b.csv", "Item,N\nnail,3\n"))
	fmt.Println(err)
	// Output:
	// [{5", steel 3}] <nil>
	// the Mapper failed on b.csv at offset 7: there is no column "count" among ["Item" "N"]: correct the name, or check input.header, input.skip_rows and input.separator
}

func ExampleJSONLines() {
	job := sdk.Job{Mapper: sdk.MapFunc(func(t *sdk.Task, r *sdk.Record) error {
		if !sdk.JSON(r.Value).Has("user") {
			t.EmitTo("rejects", r.Value, []byte("no user"))
			return nil
		}
		name, err := sdk.JSON(r.Value).Text("user.name")
		if err != nil {
			return err
		}
		age, err := sdk.JSON(r.Value).Int("user.age")
		t.EmitJSON(name, map[string]int64{"age": age})
		return err
	})}
	in := sdktest.JSONLines("a.jsonl", `{"user":{"name":"a\u0026b","age":7}}`+"\n\n{}\n")
	result, err := sdktest.Options{Named: []string{"rejects"}}.Run(job, in)
	fmt.Println(result.Records(), result.Named, err)
	// Output: [{a&b {"age":7}}] map[rejects:[{{} no user}]] <nil>
}

func ExampleResult_Input() {
	first, err := sdktest.Run(sdk.Job{}, sdktest.KeyValues("a.txt", "fr\t1\n"))
	if err != nil {
		log.Fatal(err)
	}
	lookUp := sdk.Job{Mapper: sdk.MapFunc(func(t *sdk.Task, r *sdk.Record) error {
		f, err := t.Open("countries/" + string(r.Key))
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		name, err := io.ReadAll(f)
		t.Emit(name, r.Value)
		return err
	})}
	second, err := sdktest.Options{Files: map[string]string{"countries/fr": "France"}}.Run(lookUp, first.Input("first"))
	fmt.Println(second.Records(), err)
	// Output: [{France 1}] <nil>
}
