apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyEffect
metadata: {name: hide}
spec:
  body:
    redact:
      - {annotation: code, with: '"code"'}
      - {annotation: digits, with: "#"}
      - {annotation: in_memo}
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyEffect
metadata: {name: hide-names}
spec:
  body: {redact: [{annotation: name_like, with: x}]}
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyEffect
metadata: {name: stamp}
spec:
  body:
    patches: [{op: add, path: /stamp, value: PIN-1}]
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyEffect
metadata: {name: weigh}
spec:
  body:
    patches: [{op: add, path: /params/arguments/weighed, source: context.annotations.tons}]
  headers: [{name: x-openshell-middleware-heavy, action: add, source: context.annotations.heavy}]
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyEffect
metadata: {name: gut}
spec:
  body: {patches: [{op: replace, path: /params, value: {name: other}}]}
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyEffect
metadata: {name: mark}
spec:
  verdict: warn
  finding: {type: marked, severity: low}
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyEffect
metadata: {name: bad-value}
spec:
  headers: [{name: x-openshell-middleware-a, action: set, value: "a\nb"}]
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyEffect
metadata: {name: placeholder}
spec:
  headers: [{name: x-openshell-middleware-a, action: set, value: "openshell%3Aresolve:env:KEY"}]
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyFinding
metadata: {name: first}
spec: {type: first, severity: low}
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyFinding
metadata: {name: second}
spec: {type: second, severity: low}
