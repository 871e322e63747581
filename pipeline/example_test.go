package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/pipeline"
)

func Example() {
	// With nil in place of trust roots, the bundle needs no signature.
	snapshot, err := compile.Open("../examples/starter", nil, time.Now())
	if err != nil {
		log.Fatal(err)
	}
	var decider pipeline.Decider
	for _, body := range []string{
		`{"method":"tools/call","params":{"name":"read_file"}}`,
		`{"method":"tools/call","params":{"name":"delete_repository"}}`,
		`{"text":"Ask ana@corp.example"}`,
	} {
		request := pipeline.Request{Host: "tools.example", Method: "POST", Path: "/mcp", Body: []byte(body)}
		switch decision := decider.Decide(context.Background(), snapshot, &request); {
		case !decision.Allowed:
			fmt.Println("deny:", decision.Reason)
		case decision.HasBody:
			fmt.Println("rewrite:", string(decision.Body))
		default:
			fmt.Println("allow:", decision.Statements)
		}
	}
	// Output:
	// allow: [tools/read-only]
	// deny: no grant for delete_repository
	// rewrite: {"text":"Ask [redacted]"}
}
