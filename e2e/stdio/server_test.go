package stdio_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"
)

// serverMode is set in the environment of this test binary when it is to be the MCP server.
const serverMode = "STDIO_TEST_SERVER"

// serve answers a request with the lines that it has been sent, apart from a few
// methods and tools that do something else.
func serve(mode string) {
	fmt.Println("a banner on the wrong stream")
	fmt.Fprintln(os.Stderr, "a log line")
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM)
	var seen []string
	lines := bufio.NewScanner(os.Stdin)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		seen = append(seen, lines.Text())
		respond(lines.Bytes(), seen)
	}
	fmt.Fprintln(os.Stderr, "end of input")
	if mode == "stubborn" {
		<-terminated
		fmt.Fprintln(os.Stderr, "ignoring SIGTERM")
		time.Sleep(time.Hour)
	}
}

func respond(line []byte, seen []string) {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct{ Name string }
	}
	if json.Unmarshal(line, &request) != nil || request.ID == nil || request.Method == "" {
		return
	}
	echo, _ := json.Marshal(seen)
	result := `{"seen":` + string(echo) + `}`
	switch request.Method + " " + request.Params.Name {
	case "initialize ":
		result = `{"capabilities":{"tools":{}}}`
	case "subscriptions/listen ":
		return
	case "tools/list ":
		result = `{"tools":[{"name":"read"},{"name":"wipe"},{"name":"deploy"}]}`
	case "tools/call deploy":
		fmt.Println(`{"method":"notifications/progress","params":{"progressToken":"p","progress":0}}`)
	case "tools/call env":
		echo, _ = json.Marshal(os.Environ())
		result = string(echo)
	case "tools/call flood":
		result = `"` + strings.Repeat("a", 4096) + `"`
	case "tools/call crash":
		defer os.Exit(3)
	}
	fmt.Printf("{\"id\":%s,\"result\":%s}\n", request.ID, result)
}
