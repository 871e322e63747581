# Corners of reading, annotating and editing. The expected decisions are model-labelled.
bundle: harbour
cases:
  - name: a permit that needs approval
    request: {body: '{"method":"tools/call","params":{"name":"scuttle","arguments":{}}}'}
    want: {decision: deny, reason_code: approval_required}
  - name: a plain permit beside it
    request: {body: '{"method":"tools/call","params":{"name":"scuttle","arguments":{"toy":1}}}'}
    want: {decision: allow}
  - name: a forbid that approval would lift
    request: {body: '{"method":"tools/call","params":{"name":"dredge","arguments":{}}}'}
    want: {decision: deny, reason_code: approval_required}
  - name: nulls are left out of a set
    request: {body: '{"method":"tools/call","params":{"name":"dock","arguments":{"flags":["NO",null,"NO"]}}}'}
    want: {decision: allow}
  - name: a fraction in a set that is searched
    request: {body: '{"method":"tools/call","params":{"name":"dock","arguments":{"flags":["NO",0.5]}}}'}
    want: {decision: deny, reason: "berths/flags: evaluation error"}
  - name: a nested argument
    request: {body: '{"method":"tools/call","params":{"name":"load","arguments":{"crate":{"kind":"fu\u0065l"}}}}'}
    want: {decision: deny, reason: "berths/nested"}
  - name: a nested argument in another case
    request: {body: '{"method":"tools/call","params":{"name":"load","arguments":{"crate":{"\u212aind":"fuel"}}}}'}
    want: {decision: deny, reason: "berths/nested: evaluation error"}
  - name: both cases at once
    request: {body: '{"method":"tools/call","params":{"name":"load","arguments":{"crate":{"kind":"fish","KIND":"fuel"}}}}'}
    want: {decision: deny, reason: "berths/nested: evaluation error"}
  - name: a string in place of a record
    request: {body: '{"method":"tools/call","params":{"name":"load","arguments":{"crate":"fuel"}}}'}
    want: {decision: deny, reason: "berths/nested: evaluation error"}
  - name: has is true of a fraction
    request: {body: '{"method":"tools/call","params":{"name":"weigh","arguments":{"tons":0.5}}}'}
    want: {decision: allow}
  - name: a derived number
    request: {body: '{"method":"tools/call","params":{"name":"book","arguments":{"berth":"+7"}}}'}
    want: {decision: allow}
  - name: a derived number cannot be forged for has
    request: {body: '{"method":"tools/call","params":{"name":"book","arguments":{"berth":"any","berth_num":7}}}'}
    want: {decision: deny, reason: "berths/numbered: evaluation error"}
  - name: the source of a derived field in another case
    request: {body: '{"method":"tools/call","params":{"name":"book","arguments":{"Berth":"7"}}}'}
    want: {decision: deny, reason: "berths/numbered: evaluation error"}
  - name: a threshold on a number with an exponent
    request: {body: '{"method":"tools/call","params":{"name":"lift","arguments":{"tons":1e1}}}'}
    want: {decision: deny, reason: "berths/heavy"}
  - name: a threshold on a string
    request: {body: '{"method":"tools/call","params":{"name":"lift","arguments":{"tons":" 12"}}}'}
    want: {decision: deny, reason: "berths/heavy"}
  - name: a threshold on a fraction
    request: {body: '{"method":"tools/call","params":{"name":"lift","arguments":{"tons":99.5}}}'}
    want: {decision: deny, reason: "berths/heavy: evaluation error"}
  - name: a threshold on an integer beyond int64
    request: {body: '{"method":"tools/call","params":{"name":"lift","arguments":{"tons":99999999999999999999}}}'}
    want: {decision: deny, reason: "berths/heavy: evaluation error"}
  - name: a selected argument in another case
    request: {body: '{"method":"tools/call","params":{"name":"lift","arguments":{"TONS":99}}}'}
    want: {decision: deny, reason: "berths/heavy: evaluation error"}
  - name: a forbid that fires is named before one that errs
    request: {body: '{"method":"tools/call","params":{"name":"tow","arguments":{}}}'}
    want: {decision: deny, reason: "berths/first", reason_code: no_towing, findings: ["first:", "second:"]}
  - name: an extension function on an argument
    request: {body: '{"method":"tools/call","params":{"name":"ping","arguments":{"to":"10.1.2.3"}}}'}
    want: {decision: deny, reason: "berths/local"}
  - name: an argument that it cannot parse
    request: {body: '{"method":"tools/call","params":{"name":"ping","arguments":{"to":"10.1.2.3.example"}}}'}
    want: {decision: deny, reason: "berths/local: evaluation error"}
  - name: a selector
    request: {body: '{"user":{"role":"admin"}}'}
    want: {decision: deny, reason: "gate/admin"}
  - name: a repeated key on its path
    request: {body: '{"user":{"role":"admin"},"user":{}}'}
    want: {decision: deny, reason_code: unreadable_body}
  - name: a repeated key elsewhere
    request: {body: '{"user":{"name":1,"name":2}}'}
    want: {decision: allow}
  - name: its key in another case
    request: {body: '{"user":{"Role":"admin"}}'}
    want: {decision: deny, reason: "gate/admin: evaluation error"}
  - name: its key in malformed JSON
    request: {body: '{user: {role: "admin"},}'}
    want: {decision: deny, reason: "gate/admin: evaluation error"}
  - name: malformed JSON without its key
    request: {body: '{"note": "the user has a role",}'}
    want: {decision: allow}
  - name: its key in a later value
    request: {body: '{} {"user":{"role":"admin"}}'}
    want: {decision: deny, reason: "gate/admin: evaluation error"}
  - name: later values without its key
    request: {body: '{"user":{"role":"guest"}} {"role":"admin"}'}
    want: {decision: allow}
  - name: a header selector
    request: {headers: {x-mode: debug}}
    want: {decision: deny, reason: "gate/debug"}
  - name: a query selector sees escapes decoded
    request: {url: "https://port.example/?q=drop%20t%61ble&x=%"}
    want: {decision: deny, reason: "gate/drop"}
  - name: and a plus as a space
    request: {url: "https://port.example/?q=drop+table"}
    want: {decision: deny, reason: "gate/drop"}
  - name: an escape cannot dodge an effect
    request: {url: "https://port.example/?m%61rk"}
    want: {decision: allow, findings: ["marked:", "policy_verdict:warn"]}
  - name: an effect of both readings applies once
    request: {url: "https://port.example/?mark=%20"}
    want: {decision: allow, findings: ["marked:", "policy_verdict:warn"]}
  - name: a path is made canonical
    request: {url: "https://port.example/a;x=1//%2e%2e/%76ault/./key"}
    want: {decision: deny, reason: "gate/vault"}
  - name: an escaped slash
    request: {url: "https://port.example/vault%2fkey"}
    want: {decision: deny, reason: "gate/vault"}
  - name: dots behind escaped slashes
    request: {url: "https://port.example/a%2F..%2Fprivate%2Fkey"}
    want: {decision: deny, reason: "gate/private"}
  - name: every rule must match for all
    request: {body: "<a"}
    want: {decision: allow}
  - name: and then it holds
    request: {body: "<a>"}
    want: {decision: deny, reason: "gate/wrapped"}
  - name: the port
    request: {url: "https://port.example:8443/"}
    want: {decision: deny, reason: "gate/port"}
  - name: the run
    request: {config: {agent: tug, act: "user:7", version: 2}}
    want: {decision: deny, reason: "gate/run"}
  - name: a config value of the wrong type
    request: {config: {agent: 7}}
    want: {decision: deny, reason_code: invalid_config}
  - name: the MCP method
    request: {url: "https://rpc.example/", body: '{"method":"resources\/read"}'}
    want: {decision: deny, reason: "gate/reads"}
  - name: another MCP method
    request: {url: "https://rpc.example/", body: '{"method":"ping"}'}
    want: {decision: allow}
  - name: a method hidden in a batch
    request: {url: "https://rpc.example/", body: '[{"method":"resources/read"}]'}
    want: {decision: deny, reason: "gate/reads: evaluation error"}
  - name: a method given twice
    request: {url: "https://rpc.example/", body: '{"method":"resources/read","Method":"ping"}'}
    want: {decision: deny, reason: "gate/reads: evaluation error"}
  - name: a replacement is escaped for JSON
    request: {url: "https://port.example/hide", body: '{"a":"PIN-1 555-0100"}'}
    want: {decision: allow, body: '{"a":"\"code\" #"}'}
  - name: and not for plain text
    request: {url: "https://port.example/hide", body: PIN-1 555-0100}
    want: {decision: allow, body: '"code" #'}
  - name: digits and dashes are text
    request: {url: "https://port.example/hide", body: 555-0100}
    want: {decision: allow, body: "#"}
  - name: overlapping redactions leave nothing between them
    request: {url: "https://port.example/hide", body: PIN-555-0100.}
    want: {decision: allow, body: '"code".'}
  - name: each line of a JSON stream stays valid
    request: {url: "https://port.example/hide", body: "{\"n\":5550100}\n[5550100]\n"}
    want: {decision: allow, body: "{\"n\":\"#\"}\n[\"#\"]\n"}
  - name: nothing to redact leaves the body alone
    request: {url: "https://port.example/hide", body: '{"a":1}'}
    want: {decision: allow}
  - name: a JSON-RPC id is spared
    request: {url: "https://port.example/hide", body: '{"jsonrpc":"2.0","id":5550100,"n":5550100}'}
    want: {decision: allow, body: '{"jsonrpc":"2.0","id":5550100,"n":"#"}'}
  - name: a redaction of one argument
    request: {url: "https://port.example/hide", body: '{"method":"tools/call","params":{"name":"note","arguments":{"memo":"\nB\u006fo!","to":"Bo"}}}'}
    want: {decision: allow, body: '{"method":"tools/call","params":{"name":"note","arguments":{"memo":"\n[redacted]!","to":"Bo"}}}'}
  - name: that argument in another case
    request: {url: "https://port.example/hide", body: '{"method":"tools/call","params":{"name":"note","arguments":{"Memo":"Bo"}}}'}
    want: {decision: deny, reason_code: effect_application_failed}
  - name: a body that is not text
    request: {url: "https://port.example/hide", body: "PIN-1\0"}
    want: {decision: deny, reason_code: effect_application_failed}
  - name: a span behind a false byte-order mark
    request: {url: "https://port.example/hide", body_file: bodies/pin.false-bom.txt}
    want: {decision: deny, reason_code: effect_application_failed}
  - name: redaction follows patches
    request: {url: "https://port.example/hide/stamp", body: "{}"}
    want: {decision: allow, body: '{"stamp":"\"code\""}'}
  - name: a byte-order mark stays
    request: {url: "https://port.example/stamp", body: "\uFEFF{}"}
    want: {decision: allow, body: "\uFEFF{\"stamp\":\"PIN-1\"}"}
  - name: a patch beside its key in another case
    request: {url: "https://port.example/stamp", body: '{"Stamp":1}'}
    want: {decision: deny, reason_code: effect_application_failed}
  - name: a redaction that would rename the tool
    request: {url: "https://port.example/names", body: '{"method":"tools/call","params":{"name":"unload","arguments":{}}}'}
    want: {decision: deny, reason_code: effect_application_failed}
  - name: a patch that would rename the tool
    request: {url: "https://port.example/gut", body: '{"method":"tools/call","params":{"name":"unload","arguments":{}}}'}
    want: {decision: deny, reason_code: effect_application_failed}
  - name: sources keep their type
    request: {url: "https://port.example/weigh", body: '{"method":"tools/call","params":{"name":"x","arguments":{"tons":"12"}}}'}
    want: {decision: allow, headers: ["add x-openshell-middleware-heavy: true"], body: '{"method":"tools/call","params":{"name":"x","arguments":{"tons":"12","weighed":12}}}'}
  - name: a source that cannot be read
    request: {url: "https://port.example/weigh", body: '{"method":"tools/call","params":{"name":"x","arguments":{"tons":0.5}}}'}
    want: {decision: deny, reason: "gate/policy12: evaluation error"}
  - name: a header value with a line break
    request: {url: "https://port.example/bad-value"}
    want: {decision: deny, reason_code: invalid_header_mutation}
  - name: a header value that names a credential
    request: {url: "https://port.example/placeholder"}
    want: {decision: deny, reason_code: invalid_header_mutation}
