package stress

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	brotli "github.com/molecule-man/go-brrr"

	"github.com/sluice/sluice/internal/body"
)

const (
	tooLarge   = "body_too_large"
	unreadable = "unreadable_body"
)

type costlyBody struct {
	name, coding string
	data         []byte
	want         string
}

func costlyBodies(t *testing.T) []costlyBody {
	zeros := make([]byte, 32*mib)
	gzipBomb := bytes.Repeat(compress(t, "gzip", zeros), 32) // a GiB, in members
	million, most := keys(1_000_000), keys(450_000)          // most is just under 4 MiB
	allowed := keys(body.MaxKeys - 10)
	// This frame's header asks for a window of 2 GiB, and one empty block follows.
	zstdWindow := []byte{0x28, 0xb5, 0x2f, 0xfd, 0, 21 << 3, 1, 0, 0}
	// This stream opens as large-window Brotli does, asking for 1 GiB.
	brotliWindow := []byte{0x11, 30 | 3<<6}
	return []costlyBody{
		{"gzip bomb", "gzip", gzipBomb, tooLarge},
		{"deflate bomb", "deflate", compress(t, "deflate", zeros), tooLarge},
		{"zstd bomb", "zstd", bytes.Repeat(compress(t, "zstd", zeros), 32), tooLarge},
		{"brotli bomb", "br", compress(t, "br", zeros), tooLarge},
		{"stacked bomb", "gzip, zstd", compress(t, "zstd", bytes.Repeat(gzipBomb, 8)), tooLarge},
		{"three codings", "gzip, gzip, gzip", compress(t, "gzip", compress(t, "gzip", gzipBomb)), unreadable},
		{"zstd window", "zstd", zstdWindow, unreadable},
		{"brotli window", "br", brotliWindow, unreadable},
		{"nested arrays", "identity", bytes.Repeat([]byte("["), 4*mib), unreadable},
		{"nested arguments", "gzip", compress(t, "gzip", call("read_file", strings.Repeat(`{"a":`, mib)+"0"+strings.Repeat("}", mib))), unreadable},
		{"a million keys", "identity", []byte(million), tooLarge},
		{"a million keys, compressed", "zstd", compress(t, "zstd", []byte(million)), "allow"},
		{"a million arguments, compressed", "zstd", compress(t, "zstd", call("read_file", million)), unreadable},
		{"4 MiB of keys", "identity", []byte(most), "allow"},
		{"4 MiB of arguments", "identity", call("read_file", most), unreadable},
		{"the most arguments", "identity", call("read_file", allowed), "allow"},
		{"the most arguments, the last repeated", "identity", call("read_file", allowed[:len(allowed)-1]+`,"0":0}`), "invalid_mcp_request"},
	}
}

func call(tool, arguments string) []byte {
	return []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"` + tool + `","arguments":` + arguments + `}}`)
}

// keys returns an object with that many distinct keys.
func keys(count int) string {
	var object []byte
	for i := range int64(count) {
		object = append(strconv.AppendInt(append(object, `,"`...), i, 36), `":0`...)
	}
	return string(slices.Concat([]byte("{"), object[1:], []byte("}")))
}

func compress(t *testing.T, coding string, data []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	var err error
	switch coding {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "deflate":
		w = zlib.NewWriter(&out)
	case "zstd":
		w, err = zstd.NewWriter(&out, zstd.WithWindowSize(16*mib)) // the largest that sluice takes
	case "br":
		w, err = brotli.NewWriterOptions(&out, 2, brotli.WriterOptions{LGWin: 24}) // the format's largest
	}
	must(t, err)
	_, err = w.Write(data)
	must(t, err)
	must(t, w.Close())
	return out.Bytes()
}
