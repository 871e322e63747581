apiVersion: sluice/v1
kind: Server
metadata: {name: disk}
spec: {kind: mcp, url: "https://disk.example/mcp"}
---
apiVersion: sluice/v1
kind: Server
metadata: {name: tracker}
spec: {kind: http, url: "https://tracker.example"}
---
apiVersion: sluice/v1
kind: ToolPolicy
metadata: {name: builder}
spec:
  definition: |
    @id("ask-to-remove") @approval
    permit (principal, action, resource == Tool::"disk/remove");

    @id("ask-briefly") @approval @approval_wait("1s")
    permit (principal, action, resource == Tool::"disk/format");

    @id("ask-before-live") @unless_approved("user:ops")
    forbid (principal, action, resource in Server::"disk")
    when { context.args has path && context.args.path like "/live/*" };

    @id("ask-the-tracker") @approval
    permit (principal, action == Action::"http", resource in Server::"tracker");
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyRule
metadata: {name: release}
spec:
  language: cedar
  definition: |
    @id("ask") @approval("role:admin")
    permit (principal, action == APF::Action::"deploy", resource);
