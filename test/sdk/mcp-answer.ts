// What the tests read of a tool's answer, whichever client got it.
import assert from "node:assert/strict";

export interface Part {
  type: string;
  text?: string;
  mimeType?: string;
  data?: string;
  name?: string;
  uri?: string;
  size?: number;
  resource?: { text?: string };
}

export interface Answer {
  content: Part[];
  isError?: boolean;
  structuredContent?: unknown;
}

export const text = (answer: Answer) => answer.content.map((part) => part.text ?? part.resource?.text ?? "").join("");

// A failure's first text is its view, as JSON.
export const viewOf = (answer: Answer) => JSON.parse(answer.content[0]?.text ?? "");

export function assertPNG(answer: Answer) {
  const image = answer.content.find((part) => part.type === "image");
  assert.equal(image?.mimeType, "image/png", text(answer));
  assert.equal(Buffer.from(image?.data ?? "", "base64").toString("latin1", 0, 4), "\x89PNG");
}

export function linkTo(answer: Answer, name: string) {
  const link = answer.content.find((part) => part.type === "resource_link" && part.name === name);
  assert.ok(link?.uri, text(answer));
  return { uri: link.uri, size: link.size };
}

export const textsOf = (read: { contents: object[] }) => read.contents.map((part) => ("text" in part ? String(part.text) : ""));
