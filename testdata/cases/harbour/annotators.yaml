apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyAnnotator
metadata: {name: detectors}
spec:
  annotations:
    - {name: code, output: bool, rules: [{field: body_text, op: regex_match, pattern: 'PIN-\d+'}]}
    - {name: digits, output: bool, rules: [{field: body_text, op: regex_match, pattern: '\d{3}-\d{4}|\d{7}'}]}
    - {name: name_like, output: bool, rules: [{field: body_text, op: contains, substring: load}]}
    - {name: in_memo, output: bool, rules: [{field: args.memo, op: regex_match, pattern: 'Bo+'}]}
    - {name: admin, output: bool, rules: [{field: body_json.user.role, op: equals, value: admin}]}
    - {name: heavy, output: bool, rules: [{field: args.tons, op: gte, threshold: 10}]}
    - {name: tons, output: integer, rules: [{field: args.tons, op: passthrough}]}
    - {name: debug, output: bool, rules: [{field: headers.X-Mode, op: equals, value: debug}]}
    - {name: drop, output: bool, rules: [{field: target.query, op: contains, substring: drop table}]}
    - {name: private, output: bool, rules: [{field: target.path, op: startswith, prefix: /private/}]}
    - name: wrapped
      output: bool
      set_true_if: all
      rules:
        - {field: body_text, op: startswith, prefix: "<"}
        - {field: body_text, op: endswith, suffix: ">"}
