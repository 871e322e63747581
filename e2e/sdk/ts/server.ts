// An MCP server on stdio or, given "http", on a free port whose URL it prints.
// Each tool answers with the names of the tools that have run so far.
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const ran: string[] = [];

function newServer(): McpServer {
  const server = new McpServer({ name: "typescript", version: "1" });
  for (const name of ["deploy", "read", "wipe"]) {
    server.registerTool(name, { inputSchema: z.object({ path: z.string() }) }, () => {
      ran.push(name);
      return { content: [{ type: "text", text: ran.join(" ") }] };
    });
  }
  return server;
}

if (process.argv[2] === "http") {
  const listener = createServer(toNodeHandler(createMcpHandler(newServer))).listen(0, "127.0.0.1", () => {
    console.log(`http://127.0.0.1:${(listener.address() as AddressInfo).port}`);
  });
} else {
  serveStdio(newServer);
}
