package store

import (
	"testing"

	"github.com/mrt/mrt/internal/column"
)

func TestARecordOfTaggedValuesBecomesColumns(t *testing.T) {
	const minusOne = "\xff\xff\xff\xff\xff\xff\xff\xff"
	stored := recordV1{Value: []byte("\x00" + "\x01" + "\x02" + "\x03" + "\x04" + minusOne + "\x05" + minusOne +
		"\x06\x00\x00\x00\x00\x00\x00\xf8\x3f" + "\x07\x00\x00\x00\xa0\x99\x99\xb9\x3f" + "\x08\x80\xae\xfe\xff\xff\xff\xff\xff" +
		"\x09\x01\x00\x00\x00\x00\x00\x00\x00\x05\x00\x00\x00" + "\x0a\x02a\xff" + "\x0b\x041.50" + "\x0c\x05[\"x\"]")}
	layout := new(layoutV1)
	for _, name := range "abcdefghijklm" {
		layout.Fields = append(layout.Fields, fieldNameV1{Path: []string{string(name)}})
	}
	stored.Source.Layout = layout
	record := stored.thaw()
	checkEqual(t, string(record.Source.Layout.Text(record.Value)), `{"a":null,"c":false,"d":true,"e":-1,"f":18446744073709551615,"g":1.5,"h":0.1,`+
		`"i":"1969-12-31","j":"1970-01-01T00:00:01.000000005Z","k":"a\\xFF","l":1.50,"m":["x"]}`)
	checkEqual(t, freezeRecord(record).thaw(), record)

	// The whole row was stored as JSON, and is text.
	layout.Fields, stored.Value = []fieldNameV1{{}}, []byte("\x0c\x02{}")
	record = stored.thaw()
	checkEqual(t, record.Source.Layout.Types, []column.Type{{Kind: column.Text}})
	checkEqual(t, string(record.Source.Layout.Text(record.Value)), "{}")
}
