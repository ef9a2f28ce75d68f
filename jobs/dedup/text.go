package main

import (
	"bytes"
	"errors"

	"github.com/valyala/fastjson"

	sdk "github.com/mrt/mrt/plugin-sdk"
)

// A textReader reuses its memory, which makes it faster than sdk.JSON on long texts with escapes.
type textReader struct{ parser fastjson.Parser }

// read returns what decides whether a document is a duplicate. It is valid until the next call.
func (r *textReader) read(document []byte) ([]byte, error) {
	parsed, err := r.parser.ParseBytes(document)
	if err != nil {
		return nil, err
	}
	value := parsed.Get("text")
	if value == nil || value.Type() != fastjson.TypeString {
		return nil, errors.New(`a document needs a string "text"`)
	}
	text := value.GetStringBytes()
	// Unpaired surrogates decode to one of these, and different texts must not become equal.
	if bytes.Contains(text, []byte("\uFFFD")) || bytes.Contains(text, []byte(`\u`)) {
		return sdk.JSON(document).Raw("text")
	}
	return text, nil
}
