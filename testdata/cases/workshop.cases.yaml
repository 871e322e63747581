# Tool policies. The expected decisions are model-labelled.
bundle: workshop
defaults:
  url: https://disk.tools.example/mcp
  config: {namespace: lab, agent: builder, version: 3}
cases:
  - name: a permitted tool
    request: {call: {name: read, arguments: {path: /srv/a}}}
    want: {decision: allow}
  - name: nothing permits it
    request: {call: {name: format}}
    want: {decision: deny, reason_code: policy_denied, reason: no policy permits it}
  - name: another version of the agent has no permits
    request: {config: {namespace: lab, agent: builder, version: 4}, call: {name: read}}
    want: {decision: deny, reason: no policy permits it}
  - name: a guardrail beats a permit and gives its reason
    request: {call: {name: read, arguments: {path: /etc/hosts}}}
    want: {decision: deny, reason: only /srv is open (stay-in-srv)}
  - name: a forbid without a reason
    request: {call: {name: resize, arguments: {gigabytes: 101}}}
    want: {decision: deny, reason: forbidden by size-cap}
  - name: a forbid that reads an absent argument does not apply
    request: {call: {name: resize}}
    want: {decision: allow}
  - name: a fraction cannot slip past a forbid
    request: {body: '{"method":"tools/call","params":{"name":"resize","arguments":{"gigabytes":900.5}}}'}
    want: {decision: deny, reason: "size-cap: evaluation error"}
  - name: a long text is fine
    request: {body_file: bodies/long-write.json}
    want: {decision: allow}
  - name: padding cannot slip past a forbid
    request: {body_file: bodies/padded-write.json}
    want: {decision: deny, reason: no destructive SQL (no-drops)}
  - name: permitted only with approval
    request: {call: {name: remove, arguments: {path: /srv/a}}}
    want: {decision: deny, reason_code: approval_required}
  - name: a plain permit makes approval needless
    request: {call: {name: remove, arguments: {path: /srv/scratch/a}}}
    want: {decision: allow}
  - name: a plain permit cannot cancel a guardrail's approval
    request: {call: {name: write, arguments: {path: /srv/live/a}}}
    want: {decision: deny, reason_code: approval_required}
  - name: the event stream opens
    request: {method: GET}
    want: {decision: allow}
  - name: a batch cannot carry another method past policy
    request: {body: '[{"jsonrpc":"2.0","id":2,"method":"resources/read","params":{"uri":"file:///etc/hosts"}}]'}
    want: {decision: deny, reason_code: invalid_mcp_request}
  - name: the handshake passes
    request: {body: '{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}'}
    want: {decision: allow}
  - name: reading a resource needs a permit too
    request: {body: '{"jsonrpc":"2.0","id":2,"method":"resources/read","params":{"uri":"file:///etc/hosts"}}'}
    want: {decision: deny, reason: no policy permits it}
  - name: an HTTP tool
    request: {url: "https://tracker.example/issues/7?expand=1"}
    want: {decision: allow}
  - name: another method
    request: {url: "https://tracker.example/issues/7", method: DELETE}
    want: {decision: deny, reason: no policy permits it}
  - name: dot segments are resolved first
    request: {url: "https://tracker.example/issues/../admin"}
    want: {decision: deny, reason: no policy permits it}
  - name: the organisation's guardrail
    request: {url: "https://tracker.example/issues/7?session=1"}
    want: {decision: deny, reason: no sessions in URLs (clean-urls)}
  - name: a host that is no server
    request: {url: "https://elsewhere.example/"}
    want: {decision: deny, reason: no policy permits it}
  - name: a provider tool is removed, the agent's own stay
    request:
      url: https://claude.models.example/v1/messages
      body: '{"model":"m","tools":[{"type":"code_execution_20250825","name":"code_execution"},{"type":"web_search_20250305","name":"web_search"},{"type":"bash_20250124","name":"bash"},{"name":"code_execution_local","input_schema":{}}]}'
    want:
      decision: allow
      body_json: {model: m, tools: [{type: web_search_20250305, name: web_search}, {type: bash_20250124, name: bash}, {name: code_execution_local, input_schema: {}}]}
  - name: the last tool takes its choice with it
    request:
      url: https://gpt.models.example/v1/responses
      body: '{"model":"m","tools":[{"type":"code_interpreter","container":{"type":"auto"}}],"tool_choice":"required","input":"hi"}'
    want: {decision: allow, body_json: {model: m, input: hi}}
  - name: a model request with nothing to remove is untouched
    request: {url: "https://gpt.models.example/v1/responses", body: '{"model":"m","tools":[{"type":"web_search"}]}'}
    want: {decision: allow}
