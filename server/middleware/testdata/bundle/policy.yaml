# One tool is granted, card numbers are masked, and one host's requests get header edits.
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyAnnotator
metadata: {name: cards}
spec:
  annotations:
    - name: card
      output: string
      rules:
        - {field: body_text, op: regex_match, value: card, pattern: 'card-[0-9]{4}'}
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyEffect
metadata: {name: mask}
spec:
  body:
    redact: [{annotation: card, with: "[card]"}]
  finding: {type: pii, label: card, severity: medium}
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyEffect
metadata: {name: stamp}
spec:
  headers:
    - {name: x-openshell-middleware-route, action: set, value: partner}
    - {name: x-debug, action: remove}
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyRule
metadata: {name: tools}
spec:
  language: cedar
  role: capability
  definition: |
    @id("read")
    permit (principal, action == APF::Action::"read", resource);
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyRule
metadata: {name: edits}
spec:
  language: cedar
  role: control
  definition: |
    @id("mask") @apf_effect("mask")
    permit (principal, action, resource) when { context.annotations has card };

    @id("stamp") @apf_effect("stamp")
    permit (principal, action, resource) when { context.target_host == "partner.example" };
