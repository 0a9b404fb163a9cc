/**
 * Write one conversation to ../messages/ through the Vercel AI SDK's own tool loop and its mock model.
 *
 * Written with ai 7.1.5, ai 4.3.19 and zod 3.25.76 on Node 22. Copy this file to a scratch folder, then:
 * npm install ai@7.1.5 ai4@npm:ai@4.3.19 zod@3.25.76 && node messages.mjs OUTPUT_FOLDER
 */
import { writeFileSync } from "node:fs";
import * as ai from "ai";
import { MockLanguageModelV3 } from "ai/test";
import * as ai4 from "ai4";
import { z } from "zod";

const [SYSTEM, USER] = ["Be brief.", "Look up user 1 and delete user 2."];
const [FIRST, LAST] = ["Checking.", "User 1 is active. User 2 does not exist."];
const ERROR = "Error: no such user";
const CALLS = [["call_1", "get_user", '{"id":1}'], ["call_2", "delete_user", '{"id":2}']];
const opening = [{ role: "system", content: SYSTEM }, { role: "user", content: USER }];
const uiOpening = opening.map(({ role, content }) => ({ id: role, role, parts: [{ type: "text", text: content }] }));
const schema = z.object({ id: z.number() });

function write(name, messages) {
  writeFileSync(`${process.argv[2]}/${name}.json`, JSON.stringify({ messages }, null, 1) + "\n");
}

async function current() {
  const text = (delta) => [
    { type: "text-start", id: "t" },
    { type: "text-delta", id: "t", delta },
    { type: "text-end", id: "t" },
  ];
  const usage = { inputTokens: { total: 10 }, outputTokens: { total: 5 } };
  const finish = (unified) => ({ type: "finish", finishReason: { unified }, usage });
  const calls = CALLS.map(([toolCallId, toolName, input]) => ({ type: "tool-call", toolCallId, toolName, input }));
  const replies = [[...text(FIRST), ...calls, finish("tool-calls")], [...text(LAST), finish("stop")]];
  const result = ai.streamText({
    model: new MockLanguageModelV3({
      doStream: async () => ({ stream: ai.simulateReadableStream({ chunks: replies.shift() }) }),
    }),
    messages: opening,
    allowSystemInMessages: true,
    stopWhen: ai.stepCountIs(2),
    tools: {
      get_user: ai.tool({ inputSchema: schema, execute: async () => "active" }),
      delete_user: ai.tool({ inputSchema: schema, execute: async () => Promise.reject(new Error(ERROR)) }),
    },
  });
  const stream = result.toUIMessageStream({
    originalMessages: uiOpening,
    generateMessageId: () => "assistant",
    onError: (error) => error.message,
    onFinish: ({ messages }) => write("vercel-ui", messages),
  });
  await stream.pipeTo(new WritableStream());
  write("vercel-model", [...opening, ...(await result.responseMessages)]);
}

async function version4() {
  const calls = CALLS.map(([toolCallId, toolName, args]) => ({ toolCallType: "function", toolCallId, toolName, args }));
  const replies = [{ text: FIRST, toolCalls: calls, finishReason: "tool-calls" }, { text: LAST, finishReason: "stop" }];
  const { response } = await ai4.generateText({
    model: {
      specificationVersion: "v1",
      provider: "fake",
      modelId: "fake",
      doGenerate: async () => ({ ...replies.shift(), usage: { promptTokens: 10, completionTokens: 5 }, rawCall: {} }),
    },
    messages: opening,
    maxSteps: 2,
    // A tool that throws ends the run in version 4, so this one returns its error.
    tools: {
      get_user: ai4.tool({ parameters: schema, execute: async () => "active" }),
      delete_user: ai4.tool({ parameters: schema, execute: async () => ERROR }),
    },
  });
  // The loop never sets isError; the application does.
  response.messages[1].content[1].isError = true;
  const messages = [...opening, ...response.messages];
  messages.forEach((message) => ai4.coreMessageSchema.parse(message));
  write("vercel4-model", messages);
  const start = uiOpening.map((message) => ({ ...message, content: message.parts[0].text }));
  write("vercel4-ui", ai4.appendResponseMessages({ messages: start, responseMessages: response.messages }));
}

await current();
await version4();
