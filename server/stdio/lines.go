package stdio

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"
	"sync"
)

// lines yields each line that is not blank, and whether it is whole. One that is
// longer than limit is cut there, and the rest of it is skipped.
func lines(from io.Reader, limit int) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		reader := bufio.NewReaderSize(from, 64<<10)
		for {
			line, whole, err := readLine(reader, limit)
			line = strings.TrimPrefix(line, "\uFEFF")
			if (!whole || strings.TrimSpace(line) != "") && !yield(line, whole) || err != nil {
				return
			}
		}
	}
}

func readLine(reader *bufio.Reader, limit int) (line string, whole bool, err error) {
	var kept strings.Builder
	size := 0
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = reader.ReadSlice('\n')
		piece = bytes.TrimSuffix(piece, []byte("\n"))
		size += len(piece)
		kept.Write(piece[:min(len(piece), limit-kept.Len())])
	}
	return kept.String(), size <= limit, err
}

// toLine frames well-formed JSON, in which a line break can only be white space.
// Some readers end a line at a CR too, and would find a message that nobody had
// judged inside one that has passed.
func toLine(message string) []byte {
	line := append(make([]byte, 0, len(message)+1), message...)
	for i, c := range line {
		if c == '\r' || c == '\n' {
			line[i] = ' '
		}
	}
	return append(line, '\n')
}

// lineWriter writes whole messages, one at a time.
type lineWriter struct {
	mu sync.Mutex
	to io.Writer
}

// send writes a message, unless it is empty.
func (w *lineWriter) send(message string) error {
	return w.sendIf(message, func() bool { return true })
}

// sendIf asks whether to write only once nothing else can be written first.
func (w *lineWriter) sendIf(message string, wanted func() bool) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if wanted() && message != "" {
		_, err = w.to.Write(toLine(message))
	}
	return err
}
