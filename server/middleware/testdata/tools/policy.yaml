apiVersion: sluice/v1
kind: Server
metadata: {name: files}
spec: {kind: mcp, url: "https://api.example/mcp"}
---
apiVersion: sluice/v1
kind: Server
metadata: {name: web}
spec: {kind: web}
---
apiVersion: sluice/v1
kind: ToolPolicy
metadata: {name: reader}
spec:
  applies_to: {agent: reader}
  definition: |
    permit (principal, action, resource == Tool::"files/read");
    permit (principal, action == Action::"http", resource);
