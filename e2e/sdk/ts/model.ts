// Streams an answer from a model API, offering it three tools, and prints each piece on a line.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const [api, baseURL, apiKey] = process.argv.slice(2);
const options = { baseURL, apiKey, maxRetries: 0 };

if (api === "anthropic") {
  const stream = new Anthropic(options).messages.stream({
    model: "stand-in",
    max_tokens: 16,
    messages: [{ role: "user", content: "Greet me." }],
    tools: [
      { name: "own_tool", input_schema: { type: "object" } },
      { type: "web_search_20250305", name: "web_search" },
      { type: "code_execution_20250825", name: "code_execution" },
    ],
  });
  await stream.on("text", (text) => console.log(text)).finalMessage();
} else {
  const stream = await new OpenAI(options).responses.create({
    model: "stand-in",
    input: "Greet me.",
    stream: true,
    tools: [
      { type: "function", name: "own_tool", parameters: { type: "object" }, strict: false },
      { type: "web_search" },
      { type: "code_interpreter", container: { type: "auto" } },
    ],
  });
  for await (const event of stream) {
    if (event.type === "response.output_text.delta") console.log(event.delta);
  }
}
