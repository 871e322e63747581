// Package audittest reads and checks audit records for tests. It is written
// from the format's definition, and shares no code with the encoder.
package audittest

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Record is a decoded record. Its numbers are float64.
type Record map[string]any

// Get returns the value at a path such as "extensions.x_sluice.tool", or nil.
func (r Record) Get(path string) any {
	var value any = map[string]any(r)
	for key := range strings.SplitSeq(path, ".") {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

// Validate decodes one line, with or without its newline, and checks it
// against the schema and the credential scan. It knows every event type that
// sluice writes.
func Validate(line []byte) (Record, error) {
	if bytes.ContainsAny(bytes.TrimSuffix(line, []byte("\n")), "\r\n") {
		return nil, errors.New("the record spans lines")
	}
	var r Record
	if err := json.Unmarshal(line, &r); err != nil {
		return nil, err
	}
	return r, checkRecord(r)
}

// ReadDir returns the records of the *.jsonl files in dir, in the order of
// their names and lines. It fails the test at a line that is not a valid record.
func ReadDir(t testing.TB, dir string) []Record {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	var records []Record
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".jsonl" {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(data) {
			record, err := Validate(line)
			if err == nil && !bytes.HasSuffix(line, []byte("\n")) {
				err = errors.New("the line is not terminated")
			}
			if err != nil {
				t.Fatalf("%s: %v in\n%s", entry.Name(), err, line)
			}
			records = append(records, record)
		}
	}
	return records
}
