# No request may carry a credential in its body, whatever tool or host it is for.
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyAnnotator
metadata: {name: secrets}
spec:
  annotations:
    # Each pattern is anchored on a vendor's prefix, so that images and other
    # base64 do not match by chance.
    - name: secret
      output: string
      rules:
        - {field: body_text, op: regex_match, value: aws, pattern: '\b(?:AKIA|ASIA)[0-9A-Z]{16}\b'}
        - {field: body_text, op: regex_match, value: github, pattern: '\bgh[pousr]_[A-Za-z0-9]{36}\b'}
        - {field: body_text, op: regex_match, value: github, pattern: '\bgithub_pat_[A-Za-z0-9_]{40,}'}
        - {field: body_text, op: regex_match, value: model_api, pattern: '\bsk-(?:ant|proj|svcacct)-[A-Za-z0-9_-]{32,}'}
        - {field: body_text, op: regex_match, value: slack, pattern: '\bxox[abpr]-[0-9]{8,}-[A-Za-z0-9-]{16,}'}
        - {field: body_text, op: regex_match, value: private_key, pattern: '-----BEGIN [A-Z ]*PRIVATE KEY-----\s+[A-Za-z0-9+/]{32}'}
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyFinding
metadata: {name: secret}
spec: {type: secret, severity: critical, label_source: context.annotations.secret}
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyRule
metadata: {name: secrets}
spec:
  language: cedar
  role: control
  definition: |
    @id("block") @code("secret_in_request") @apf_finding("secret")
    forbid (principal, action, resource) when { context.annotations has secret };
