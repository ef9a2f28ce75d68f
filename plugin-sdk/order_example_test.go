package sdk_test

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

// Highest score first, and equal scores by name.
func ExampleOrder() {
	orders := [][]byte{
		sdk.Order{}.IntDesc(9).Text("Grace"),
		sdk.Order{}.IntDesc(-3).Text("Alan"),
		sdk.Order{}.IntDesc(10).Text("Edsger"),
		sdk.Order{}.IntDesc(9).Text("Ada"),
	}
	slices.SortFunc(orders, bytes.Compare) // as the shuffle does

	for _, order := range orders {
		fields := sdk.ReadOrder(order)
		fmt.Println(fields.IntDesc(), fields.Text())
	}
	// Output:
	// 10 Edsger
	// 9 Ada
	// 9 Grace
	// -3 Alan
}

func ExampleReadOrder() {
	noonInTokyo := time.Date(2024, time.March, 1, 12, 0, 0, 0, time.FixedZone("JST", 9*60*60))
	fields := sdk.ReadOrder(sdk.Order{}.Time(noonInTokyo))
	fmt.Println(fields.Time(), fields.Err())
	fmt.Println(fields.Int(), fields.Err())
	// Output:
	// 2024-03-01 03:00:00 +0000 UTC <nil>
	// 0 order ends inside a field; read its fields as they were written
}
