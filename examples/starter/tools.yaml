# Which MCP tools an agent may call. A call that no permit here matches is denied.
# Requests that are not tool calls need no permit.
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyRule
metadata: {name: tools}
spec:
  language: cedar
  role: capability
  data:
    channels: [dev, builds]
  definition: |
    @id("read-only")
    permit (
      principal,
      action in [
        APF::Action::"read_file",
        APF::Action::"list_directory",
        APF::Action::"search_code",
        APF::Action::"get_issue"
      ],
      resource
    );

    @id("write")
    permit (principal, action == APF::Action::"write_file", resource);

    // A forbid beats any permit. This one also denies a call that has no path.
    // The agent sees only the code, so make it one that says what to do instead.
    @id("stay-in-workspace") @code("write_only_in_workspace")
    forbid (principal, action == APF::Action::"write_file", resource)
    unless { context.args.path like "/workspace/*" && !(context.args.path like "*/../*") };

    // Each string argument x comes with x_len, its length in characters.
    @id("short-posts")
    permit (principal, action == APF::Action::"post_message", resource)
    when { context.data.channels.contains(context.args.channel) && context.args.text_len <= 2000 };
