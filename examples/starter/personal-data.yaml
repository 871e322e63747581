# Personal data is masked on its way out, and the rest of the body stays as it was.
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyAnnotator
metadata: {name: personal-data}
spec:
  annotations:
    - name: personal
      output: bool
      rules:
        # An email address. The group before the @ leaves out git@host remotes.
        - field: body_text
          op: regex_match
          pattern: '(?i-u)[\w.+-]*(?:[a-su-z\d_]|[\w.+\---i]t|[\w.+\---g]it|\bi?t)@[a-z][a-z\d-]*(?:\.[a-z\d-]+)*\.[a-z]{2,}'
        # A US social security number.
        - {field: body_text, op: regex_match, pattern: '\b[0-9]{3}-[0-9]{2}-[0-9]{4}\b'}
        # A payment card in groups of four.
        - {field: body_text, op: regex_match, pattern: '\b[3-6][0-9]{3}(?: [0-9]{4}){3}\b'}
    - name: json
      output: bool
      rules:
        - {field: body_text, op: regex_match, pattern: '^\s*[\[{]'}
    - name: binary
      output: bool
      rules:
        - {field: body_text, op: regex_match, pattern: '\x00'}
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyEffect
metadata: {name: mask-personal-data}
spec:
  body:
    redact:
      - annotation: personal
        with: "[redacted]"
        # A model provider refuses a request whose signed blocks have changed, and
        # an example address in a tool's schema is nobody's.
        except:
          - /tools
          - /messages/*/content/*/thinking
          - /messages/*/content/*/signature
          - /messages/*/content/*/data
          - /input/*/encrypted_content
  finding: {type: personal_data, severity: low}
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyRule
metadata: {name: personal-data}
spec:
  language: cedar
  role: control
  definition: |
    // Masking would corrupt a binary upload, such as a git push, so those pass.
    @id("mask") @apf_effect("mask-personal-data")
    permit (principal, action, resource)
    when { context.annotations.personal }
    unless { context.annotations.binary && !context.annotations.json };
