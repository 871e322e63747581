// Lists a server's tools, makes the calls that it is given, and prints what happened.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { revision, url, token, command, calls } = JSON.parse(process.argv[2]);

const mode = revision < "2026" ? "legacy" : { pin: revision };
const client = new Client({ name: "typescript", version: "1" }, { versionNegotiation: { mode } });
await client.connect(
  command
    ? new StdioClientTransport({ command: command[0], args: command.slice(1) })
    : new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${token}` } } }),
);

console.log("revision:", client.getNegotiatedProtocolVersion());
console.log("tools:", ...(await client.listTools()).tools.map((tool) => tool.name));
for (const { tool, path, progress } of calls) {
  const result = await client.callTool({ name: tool, arguments: { path } }, progress ? { onprogress() {} } : {});
  const [first] = result.content;
  console.log(result.isError ? "refused:" : "ran:", first.type === "text" ? first.text : first.type);
}
await client.close();
