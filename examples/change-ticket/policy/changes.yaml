# An action is "deploy" for an MCP tool call, and "deploy::run" on the EvaluationService.
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyRule
metadata: {name: deploy-and-restart}
spec:
  language: cedar
  role: capability
  definition: |
    // Facts grant, and `has` guards them: without a fact there is no grant.
    @id("approved-change")
    permit (principal, action in [APF::Action::"deploy", APF::Action::"deploy::run"], resource)
    when {
      context.change has state && context.change.state == "approved" &&
      context.change has service && context.change.service == context.args.service
    };

    @id("on-call")
    permit (principal, action in [APF::Action::"restart", APF::Action::"restart::run"], resource)
    when { context.shift has on_call && context.shift.on_call };

    // This needs no fact, so it goes on working while the rota is down.
    @id("staging")
    permit (principal, action in [APF::Action::"restart", APF::Action::"restart::run"], resource)
    when { context.args has service && context.args.service == "staging" };
