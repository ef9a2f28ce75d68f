package main

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/parquet-go/parquet-go"
)

// An accessRow is a generated line of an access log.
type accessRow struct {
	Time    string `parquet:"time"`
	Trace   string `parquet:"trace"`
	Level   string `parquet:"level,dict"`
	Request struct {
		Method string `parquet:"method,dict"`
		Route  string `parquet:"route,dict"`
		Query  string `parquet:"query,dict"`
		Agent  string `parquet:"agent,dict"`
	} `parquet:"request"`
	User struct {
		ID    string   `parquet:"id"`
		Roles []string `parquet:"roles,list"`
	} `parquet:"user"`
	Host     string `parquet:"host,dict"`
	Response struct {
		Status int32 `parquet:"status,dict"`
		Bytes  int64 `parquet:"bytes"`
		MS     int32 `parquet:"ms"`
	} `parquet:"response"`
}

// An accessWriter turns the lines of an access log into Parquet, in row groups of the size that DuckDB writes.
type accessWriter struct {
	*parquet.GenericWriter[accessRow]
	pending []byte
}

func newAccessWriter(to io.Writer) *accessWriter {
	return &accessWriter{GenericWriter: parquet.NewGenericWriter[accessRow](to,
		parquet.Compression(&parquet.Zstd), parquet.MaxRowsPerRowGroup(122_880), parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain))}
}

func (w *accessWriter) Write(text []byte) (int, error) {
	w.pending = append(w.pending, text...)
	end := bytes.LastIndexByte(w.pending, '\n') + 1
	var rows []accessRow
	for line := range bytes.Lines(w.pending[:end]) {
		rows = append(rows, accessRow{})
		if err := json.Unmarshal(line, &rows[len(rows)-1]); err != nil {
			return 0, err
		}
	}
	w.pending = w.pending[end:]
	_, err := w.GenericWriter.Write(rows)
	return len(text), err
}
