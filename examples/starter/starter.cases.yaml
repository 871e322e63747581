bundle: .
cases:
  - name: a tool on the allow-list
    request: {call: {name: read_file, arguments: {path: /workspace/main.go}}}
    want: {decision: allow}
  - name: a tool that is not on it
    request: {call: {name: delete_repository, arguments: {repo: website}}}
    want: {decision: deny, reason_code: policy_denied, reason: no grant for delete_repository}
  - name: a write inside the workspace
    request: {call: {name: write_file, arguments: {path: /workspace/notes.md, content: Done.}}}
    want: {decision: allow}
  - name: a write outside it
    request: {call: {name: write_file, arguments: {path: /workspace/../etc/hosts, content: ""}}}
    want: {decision: deny, reason_code: write_only_in_workspace, reason: tools/stay-in-workspace}
  - name: an AWS key in a chat message
    request: {call: {name: post_message, arguments: {channel: dev, text: "use AKIAIOSFODNN7EXAMPLE"}}}
    want: {decision: deny, reason_code: secret_in_request, findings: ["secret:aws"]}
  - name: personal data in a prompt
    request:
      url: https://llm.example/v1/messages
      body: '{"messages":[{"role":"user","content":"Write to ana@corp.example, SSN 078-05-1120"}]}'
    want:
      decision: allow
      body: '{"messages":[{"role":"user","content":"Write to [redacted], SSN [redacted]"}]}'
  - name: a model request with a tool schema, an image and signed thinking
    request:
      url: https://llm.example/v1/messages
      headers: {content-type: application/json}
      body: |
        {"model": "large", "temperature": 0.7,
         "tools": [{"name": "send", "input_schema": {"properties": {"to": {"examples": ["name@mail.example"]}}}}],
         "messages": [
           {"role": "user", "content": [
             {"type": "text", "text": "Clone git@code.example:team/site.git, add left-pad@1.3.0 and logo@2x.png"},
             {"type": "image", "source": {"type": "base64", "media_type": "image/gif", "data": "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="}}]},
           {"role": "assistant", "content": [
             {"type": "thinking", "thinking": "I could try help@vendor.example.", "signature": "c2lnbmVk"}]}]}
    want: {decision: allow}
  - name: a git push
    request:
      url: https://code.example/team/site.git/git-receive-pack
      headers: {content-type: application/x-git-receive-pack-request}
      body: "0076 refs/heads/main\0 report-status\n0000PACK\0\0\0\x02author Ana <ana@corp.example>"
    want: {decision: allow}
  - name: a package download
    request: {url: "https://packages.example/@scope%2Fleft-pad/-/left-pad-1.3.0.tgz"}
    want: {decision: allow}
