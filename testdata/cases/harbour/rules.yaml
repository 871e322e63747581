apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyRule
metadata: {name: berths}
spec:
  language: cedar
  data: {flags: [NO, SE]}
  definition: |
    @id("any-tool")
    permit (principal, action, resource) unless { action == APF::Action::"scuttle" };

    @id("ask") @approval("role:admin")
    permit (principal, action == APF::Action::"scuttle", resource);

    @id("toy")
    permit (principal, action == APF::Action::"scuttle", resource) when { context.args has toy };

    @id("ask-first") @unless_approved("role:admin")
    forbid (principal, action == APF::Action::"dredge", resource);

    @id("flags")
    forbid (principal, action == APF::Action::"dock", resource)
    unless { context.data.flags.containsAll(context.args.flags) };

    @id("nested")
    forbid (principal, action == APF::Action::"load", resource)
    when { context.args has crate.kind && context.args.crate.kind == "fuel" };

    @id("weighed")
    forbid (principal, action == APF::Action::"weigh", resource) unless { context.args has tons };

    @id("numbered")
    forbid (principal, action == APF::Action::"book", resource) unless { context.args has berth_num };

    @id("heavy")
    forbid (principal, action == APF::Action::"lift", resource) when { context.annotations.heavy };

    @id("erring")
    forbid (principal, action == APF::Action::"tow", resource) when { context.args.absent };

    @id("first") @apf_finding("first") @code("no_towing")
    forbid (principal, action == APF::Action::"tow", resource);

    @id("second") @apf_finding("second")
    forbid (principal, action == APF::Action::"tow", resource);

    @id("local")
    forbid (principal, action == APF::Action::"ping", resource) when { ip(context.args.to).isInRange(ip("10.0.0.0/8")) };
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyRule
metadata: {name: gate}
spec:
  language: cedar
  role: control
  definition: |
    @id("admin") forbid (principal, action, resource) when { context.annotations.admin };
    @id("debug") forbid (principal, action, resource) when { context.annotations.debug };
    @id("drop") forbid (principal, action, resource) when { context.annotations.drop };
    @id("private") forbid (principal, action, resource) when { context.annotations.private };
    @id("wrapped") forbid (principal, action, resource) when { context.annotations.wrapped };
    @id("vault") forbid (principal, action, resource) when { context.target_path like "/vault/*" };
    @id("port") forbid (principal, action, resource) when { context.request.port == 8443 };

    @id("reads")
    forbid (principal, action, resource)
    when { context.target_host == "rpc.example" && context.request.mcp_method == "resources/read" };

    @id("run")
    forbid (principal, action, resource)
    when { context.request.agent == "tug" && context.request.act == "user:7" };

    @id("hide") @apf_effect("hide")
    permit (principal, action, resource) when { context.target_path like "/hide*" };

    @apf_effect("stamp") permit (principal, action, resource) when { context.target_path like "*/stamp" };
    @apf_effect("hide-names") permit (principal, action, resource) when { context.target_path == "/names" };
    @apf_effect("weigh") permit (principal, action, resource) when { context.target_path == "/weigh" };
    @apf_effect("gut") permit (principal, action, resource) when { context.target_path == "/gut" };
    @apf_effect("mark") permit (principal, action, resource) when { context.request.query like "*mark*" };
    @apf_effect("bad-value") permit (principal, action, resource) when { context.target_path == "/bad-value" };
    @apf_effect("placeholder") permit (principal, action, resource) when { context.target_path == "/placeholder" };
