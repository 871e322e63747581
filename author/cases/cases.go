// Package cases describes requests and the answers that a bundle should give
// them. Cases come from a case file, through [Load], or are written in Go.
//
// A case file is YAML:
//
//	bundle: office
//	defaults: {url: "https://mcp.tools.example/mcp", config: {namespace: lab}}
//	cases:
//	  - name: nobody deletes a repository
//	    request: {call: {name: repo_delete, arguments: {repo: site}}}
//	    want: {decision: deny, reason_code: policy_denied}
//
// A request takes url, method, headers, config, and one of call (the params of an
// MCP tools/call), body (literal text) and body_file. A want takes decision,
// reason_code, reason, headers, findings, and one of body and body_json. Paths
// are relative to the case file.
package cases

// File is a loaded case file.
type File struct {
	// Bundle is the path of the bundle that the cases are about, resolved against
	// the file's directory, or "" if the file names none.
	Bundle string
	Cases  []Case
}

// Case is one request and the answer that it should get.
type Case struct {
	Name    string
	Request Request
	Want    Want
}
