apiVersion: nvidia.agent-policy-fabric.sandbox/v1alpha1
kind: SandboxPolicy
metadata: {name: payments}
spec:
  filesystem: {read_only: [/usr, /lib, /etc], read_write: [/sandbox, /tmp]}
  process: {run_as_user: sandbox, run_as_group: sandbox}
  network_policies:
    ledger:
      binaries: [{path: /usr/bin/curl}]
      endpoints:
        - {host: ledger.example.com, port: 443, protocol: rest, access: read-write}
  network_middlewares:
    rules:
      middleware: apf-content-policy
      endpoints: {include: ["**"]}
      config: {namespace: payments, act: $creator}
  driver_config:
    allowed:
      - require_role: mounter
        drivers: [podman, docker]
        max_mounts: 1
        mounts:
          - {type: bind, source_prefix: /srv/data/, target: /sandbox/data, read_only: true}
---
apiVersion: nvidia.agent-policy-fabric.sandbox/v1alpha1
kind: SandboxPolicy
metadata: {name: web}
spec:
  network_policies:
    wiki:
      binaries: [{path: /usr/bin/curl}]
      endpoints:
        - {host: wiki.example.com, port: 443, protocol: rest, access: read-only}
  network_middlewares:
    rules:
      middleware: apf-content-policy
      endpoints: {include: ["**"]}
      config: {namespace: web}
---
apiVersion: sluice/v1
kind: SandboxBinding
metadata: {name: payments-team}
spec:
  match: {role: payments}
  sandbox_policy: payments
---
apiVersion: sluice/v1
kind: SandboxBinding
metadata: {name: web-team}
spec:
  match: {role: web, labels: {purpose: docs}}
  sandbox_policy: web
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: Provider
metadata: {name: tracker, title: Issue tracker}
spec:
  type: data
  endpoints:
    - {host: tracker.example.com, port: 443, protocol: rest, access: read-only}
  binaries: [/usr/bin/curl]
  credentials:
    - {name: api_token, envVars: [TRACKER_TOKEN], required: true, style: bearer, header: Authorization}
---
kind: PolicyRule
metadata: {name: payments-only}
spec:
  language: cedar
  role: control
  definition: |
    forbid (principal, action, resource)
    unless { context.request.namespace == "payments" && context.request.act == "user:ann" };
