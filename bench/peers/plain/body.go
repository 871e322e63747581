package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"slices"

	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

const contentEncoding = "content-encoding"

// body is a JSON body, decompressed.
type body struct {
	text []byte
	// resolved is the body's keys and strings, decoded, if it has any escapes.
	resolved      []byte
	wasCompressed bool
	call          *call
}

type call struct {
	tool      string
	arguments map[string]any
}

func readBody(request *middlewarev1.HttpRequestEvaluation) (*body, error) {
	b := &body{text: request.Body}
	b.wasCompressed = slices.ContainsFunc(request.Headers, func(h *middlewarev1.HttpHeader) bool {
		return h.Name == contentEncoding && h.Value == "gzip"
	})
	if b.wasCompressed {
		reader, err := gzip.NewReader(bytes.NewReader(b.text))
		if err != nil {
			return nil, err
		}
		if b.text, err = io.ReadAll(reader); err != nil {
			return nil, err
		}
	}
	var document map[string]any
	if err := json.Unmarshal(b.text, &document); err != nil {
		return nil, err
	}
	if bytes.ContainsRune(b.text, '\\') {
		b.resolved = appendStrings(make([]byte, 0, len(b.text)), document)
	}
	if params, _ := document["params"].(map[string]any); document["method"] == "tools/call" {
		b.call = new(call)
		b.call.tool, _ = params["name"].(string)
		b.call.arguments, _ = params["arguments"].(map[string]any)
	}
	return b, nil
}

// appendStrings appends each key and string under value, ended by a comma.
func appendStrings(text []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		text = append(append(text, value...), ',')
	case []any:
		for _, item := range value {
			text = appendStrings(text, item)
		}
	case map[string]any:
		for key, member := range value {
			text = appendStrings(appendStrings(text, key), member)
		}
	}
	return text
}
