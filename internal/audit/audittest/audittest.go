// Package audittest reads and checks audit records for tests. It is written
// from the format's definition, and shares no code with the encoder.
package audittest

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"io"
	"iter"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/audit/segment"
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

// ReadDir returns the records of the audit files in dir, rotated ones too, in
// the order of their names and lines. It fails the test at a line that is not a valid record.
func ReadDir(t testing.TB, dir string) []Record {
	t.Helper()
	var records []Record
	for line := range Lines(t, dir) {
		record, err := Validate(line)
		if err != nil {
			t.Fatalf("%v in\n%s", err, line)
		}
		records = append(records, record)
	}
	return records
}

// Lines yields the lines that ReadDir decodes. It fails the test at a file that
// does not read to its end, or whose last line is not terminated.
func Lines(t testing.TB, dir string) iter.Seq[[]byte] {
	t.Helper()
	view, err := segment.OpenView(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer view.Close()
	var all bytes.Buffer
	for _, file := range view {
		err := file.Read(0, func(content io.Reader) error {
			_, err := all.ReadFrom(content)
			return err
		})
		if err == nil && all.Len() > 0 && !bytes.HasSuffix(all.Bytes(), []byte("\n")) {
			err = errors.New("the last line is not terminated")
		}
		if err != nil {
			t.Fatalf("%s: %v", file.Path, err)
		}
	}
	return bytes.Lines(all.Bytes())
}
