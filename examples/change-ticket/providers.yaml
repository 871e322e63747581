providers:
  # Is this change ticket approved? No answer, no deployment.
  - name: change-management
    context: change
    type: http
    applies_to: [deploy]
    on_failure: fail_closed
    cache: {ttl: 30s, max_entries: 1000}
    endpoint:
      url: "http://127.0.0.1:8471/tickets/{ticket}"
    request:
      keys:
        ticket: {from: args.ticket, pattern: "^CHG[0-9]{7}$"}
    response:
      must_match: {number: "{ticket}"}
      keep: {number: number, state: state, service: /affects/service}

  # Is this user on call? Without an answer, the rules decide on what they have.
  - name: rota
    context: shift
    type: grpc
    applies_to: [restart]
    on_failure: degrade
    endpoint:
      url: "http://127.0.0.1:8472"
