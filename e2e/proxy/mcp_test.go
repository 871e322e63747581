package proxy_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	brotli "github.com/molecule-man/go-brrr"
)

const (
	listRequest = `{"jsonrpc":"2.0","id":"1","method":"tools/list"}`
	fullList    = `{"jsonrpc":"2.0","id":"1","result":{"tools":[{"name":"format"},{"name":"read"},{"name":"remove"}]}}`
	shownList   = `{"jsonrpc":"2.0","id":"1","result":{"tools":[{"name":"read"},{"name":"remove"}]}}`
	logMessage  = `{"jsonrpc":"2.0","method":"notifications/message"}`
	events      = "text/event-stream"
)

func compress(coding, text string) string {
	var packed bytes.Buffer
	var w io.WriteCloser
	switch coding {
	case "gzip":
		w = gzip.NewWriter(&packed)
	case "deflate":
		w = zlib.NewWriter(&packed)
	case "br":
		w, _ = brotli.NewWriter(&packed, 4)
	case "zstd":
		w, _ = zstd.NewWriter(&packed)
	default:
		return text
	}
	_, _ = io.WriteString(w, text)
	w.Close()
	return packed.String()
}

func TestListsStayFiltered(t *testing.T) {
	t.Parallel()
	s := startUsualSite(t)
	multiLine := func(list string) string {
		return "data: " + strings.Replace(list, `"result":`, "\"result\":\ndata: ", 1) + "\n\n"
	}
	for name, c := range map[string]struct{ contentType, coding, sent, want string }{
		"a charset":            {"Application/JSON; charset=UTF-8", "", fullList, shownList},
		"no content type":      {"", "", fullList, shownList},
		"gzip":                 {"application/json", "gzip", fullList, shownList},
		"br":                   {"application/json", "br", fullList, shownList},
		"deflate":              {"application/json", "deflate", fullList, shownList},
		"events in gzip":       {events + "; charset=utf-8", "gzip", "data: " + fullList + "\n\n", "data: " + shownList + "\n\n"},
		"events in zstd":       {events, "zstd", "data: " + fullList + "\n\n", "data: " + shownList + "\n\n"},
		"CRLF":                 {events, "", "id: 4\r\ndata: " + fullList + "\r\n\r\n", "id: 4\r\ndata: " + shownList + "\n\r\n"},
		"multi-line events":    {events, "", multiLine(fullList), multiLine(shownList)},
		"a notification first": {events, "", "data: " + logMessage + "\n\ndata: " + fullList + "\n\n", "data: " + logMessage + "\n\ndata: " + shownList + "\n\n"},
		"a page that empties":  {"application/json", "", `{"id":1,"result":{"tools":[{"name":"format"}],"nextCursor":"2"}}`, `{"id":1,"result":{"tools":[],"nextCursor":"2"}}`},
		"a later page":         {"application/json", "", `{"id":2,"result":{"tools":[{"name":"x"},{"name":"read"}],"cacheScope":"public"}}`, `{"id":2,"result":{"tools":[{"name":"read"}],"cacheScope":"private"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			s.upstream.serve(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", c.contentType)
				w.Header().Set("Content-Encoding", c.coding)
				for _, b := range []byte(compress(c.coding, c.sent)) {
					flush(w, string([]byte{b}))
				}
			})
			for how, got := range map[string]reply{
				"asked":         s.do(t, "POST", "/disk", listRequest, "Accept-Encoding", "gzip"),
				"asked in gzip": s.do(t, "POST", "/disk", compress("gzip", listRequest), "Content-Encoding", "gzip"),
				"resumed":       s.do(t, "GET", "/disk", "", "Last-Event-ID", "3"),
				"by the web":    s.do(t, "POST", "/web/"+s.upstream.URL+"/mcp", listRequest),
			} {
				if got.err != nil || got.body != c.want || got.header.Get("Content-Encoding") != "" {
					t.Errorf("%s: got %q, %v; want %q", how, got.body, got.err, c.want)
				}
			}
		})
	}
	for _, contentType := range []string{"application/json", events} {
		s.upstream.serve(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Encoding", "compress")
			answer(contentType, fullList)(w, r)
		})
		s.do(t, "POST", "/disk", listRequest).expect(t, http.StatusBadGateway, `"id":"1","error"`)
	}
}

func TestMCPMessages(t *testing.T) {
	t.Parallel()
	s := startUsualSite(t)
	t.Run("refusals keep the id's type", func(t *testing.T) {
		for _, id := range []string{`7`, `"7"`, `12345678901234567890`} {
			call := `{"jsonrpc":"2.0","id":` + id + `,"method":"tools/call","params":{"name":"format"}}`
			s.do(t, "POST", "/disk", call).expect(t, http.StatusOK, `"id":`+id+`,`, `"isError":true`, "no policy permits it")
			s.do(t, "POST", "/disk", compress("gzip", call), "Content-Encoding", "gzip").expect(t, http.StatusOK, `"id":`+id+`,`)
		}
		s.do(t, "POST", "/disk", `{"id":2,"method":"prompts/get"}`).expect(t, http.StatusOK, `"id":2,"error"`)
		s.do(t, "POST", "/disk", `{"method":"tools/call","params":{"name":"format"}}`).expect(t, http.StatusForbidden, `"id":null`)
		s.upstream.none(t)
	})
	t.Run("mirrored headers agree with the body", func(t *testing.T) {
		const call = `{"id":1,"method":"tools/call","params":{"name":"read","arguments":{"region":"us","pad":"eu","deep":{"n":4.0,"code":"a pin-1234"}}}}`
		for _, header := range [][]string{{"Mcp-Method", "ping"}, {"Mcp-Name", "format"}, {"Mcp-Param-Region", "eu"}, {"Mcp-Param-Other", "smuggled"}} {
			s.do(t, "POST", "/disk", call, header...).expect(t, http.StatusBadRequest, `"id":1`, `-32020`)
		}
		s.upstream.none(t)
		s.do(t, "POST", "/disk", call, "Mcp-Method", "tools/call", "Mcp-Name", "=?base64?cmVhZA==?=",
			"Mcp-Param-Region", "us", "Mcp-Param-Count", "4", "Mcp-Param-Secret", "a pin-1234").expect(t, http.StatusOK)
		got := s.upstream.only(t)
		for name, want := range map[string]string{"Mcp-Name": "=?base64?cmVhZA==?=", "Mcp-Param-Count": "4", "Mcp-Param-Secret": "=?base64?YSDCq3BpbsK7?="} {
			if got.header.Get(name) != want || !strings.Contains(got.body, `"a «pin»"`) {
				t.Errorf("%s is %q, want %q, beside %s", name, got.header.Get(name), want, got.body)
			}
		}
	})
	t.Run("responses and sessions pass", func(t *testing.T) {
		s.upstream.serve(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Mcp-Session-Id", r.Header.Get("Mcp-Session-Id"))
			w.WriteHeader(http.StatusAccepted)
		})
		for _, c := range [][2]string{{"POST", `{"jsonrpc":"2.0", "id":"s1","result":{}}`}, {"POST", `{"method":"notifications/cancelled","params":{"requestId":9}}`}, {"DELETE", ""}} {
			got := s.do(t, c[0], "/disk", c[1], "Mcp-Session-Id", "abc")
			got.expect(t, http.StatusAccepted)
			if arrived := s.upstream.only(t); arrived.body != c[1] || arrived.target != "/mcp" || got.body != "" || got.header.Get("Mcp-Session-Id") != "abc" || got.header["Content-Type"] != nil {
				t.Errorf("%q arrived as %+v, and was answered with %+v", c, arrived, got)
			}
		}
	})
}
