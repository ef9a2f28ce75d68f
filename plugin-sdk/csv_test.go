package sdk_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	sdk "github.com/mrt/mrt/plugin-sdk"
	"github.com/mrt/mrt/plugin-sdk/sdktest"
)

func TestAppendCSVReadsBack(t *testing.T) {
	want := []string{"plain", "", "a,b", `say "hi"`, "two\nlines", `"`}
	var fields [][]byte
	for _, f := range want {
		fields = append(fields, []byte(f))
	}
	row := string(sdk.AppendCSV(nil, fields...))
	if got, err := csv.NewReader(strings.NewReader(row)).Read(); err != nil || !slices.Equal(got, want) {
		t.Errorf("%q reads as %q, %v", row, got, err)
	}
}

func TestRowsOfASideFile(t *testing.T) {
	job := sdk.Job{Mapper: sdk.MapFunc(func(t *sdk.Task, _ *sdk.Record) error {
		for row, err := range t.Rows("table") {
			if err != nil {
				return err
			}
			t.Emit(row.Field("sku"), row.Field("title"))
		}
		return nil
	})}
	want := []sdktest.Record{{Key: "1", Value: "a;b,c"}, {Key: "2", Value: "d"}}
	for table, complaint := range map[string]string{
		"sku,title\n1,\"a;b,c\"\n2,d":                              "",
		"\ufeff;\r\nTitle; SKU\r\n\"a;b,c\";1\r\n\r\n;\r\nd;2\r\n": "",
		"sku\ttitle\n1\ta;b,c\n2\td\n":                             "",
		"sep=|\rsku|title\r1|a;b,c\r2|d\r":                         "",
		"\x28\xb5\x2f\xfd\x00":                                     "zstd",
		"Products\nsku,title\n1,a\n":                               "above the header",
		"code,title\n1,a\n":                                        `no column "sku"`,
		"sku,title\n1,\"a\n":                                       "quote",
	} {
		result, err := sdktest.Options{Files: map[string]string{"table": table}}.Run(job, sdktest.Lines("in", "x"))
		if complaint != "" {
			if err == nil || !strings.Contains(err.Error(), complaint) {
				t.Errorf("%q: got %v, want a complaint of %q", table, err, complaint)
			}
		} else if err != nil || !slices.Equal(result.Records(), want) {
			t.Errorf("%q: got %v, %v", table, result, err)
		}
	}
}
