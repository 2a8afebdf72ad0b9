// Loads a trace into Perfetto's own importer, and prints the one text that a query gives.
// Usage: node perfetto.mjs ENGINE_FOLDER TRACE QUERY
//
// The engine is built to run in a browser's worker, and speaks the protocol buffers of trace_processor.proto.
import { webcrypto as crypto } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";

const [folder, trace, query] = process.argv.slice(2);

function varint(number) {
  return number < 128 ? [number] : [128 | number % 128, ...varint(Math.floor(number / 128))];
}

function field(number, value) {
  if (typeof value === "number") return Buffer.from([...varint(8 * number), ...varint(value)]);
  return Buffer.concat([Buffer.from([...varint(8 * number + 2), ...varint(value.length)]), value]);
}

/** The values of the message's fields with this number that are bytes. */
function fields(message, wanted) {
  let at = 0;
  const number = () => (message[at++] < 128 ? message[at - 1] : (message[at - 1] % 128) + 128 * number());
  const found = [];
  while (at < message.length) {
    const tag = number();
    const length = number();
    if (tag % 8 === 2 && tag >> 3 === wanted) found.push(message.subarray(at, at + length));
    if (tag % 8 === 2) at += length;
  }
  return found;
}

class XMLHttpRequest {
  open(_method, name) {
    this.name = name;
  }

  send() {
    this.response = new Uint8Array(readFileSync(join(folder, this.name))).buffer;
  }
}

const worker = { location: { href: "" } };
const messages = { log: console.error, warn: console.error, error: console.error };
const globals = { XMLHttpRequest, Uint8Array, TextDecoder, console: messages, crypto, performance, setTimeout };
runInNewContext(readFileSync(join(folder, "engine_bundle.js"), "utf8"), { self: worker, WorkerGlobalScope: {}, ...globals });
// The engine starts in a callback.
await new Promise((resume) => setTimeout(resume));

const replies = [];
const port = { postMessage: (reply) => replies.push(reply) };
worker.onmessage({ data: port });
const [APPEND, FINALIZE, QUERY] = [1, 2, 3];
const requests = [
  [field(2, APPEND), field(101, readFileSync(trace))],
  [field(2, FINALIZE)],
  [field(2, QUERY), field(103, field(1, Buffer.from(query)))],
];
requests.forEach((parts, sequence) => port.onmessage({ data: field(1, Buffer.concat([field(1, sequence), ...parts])) }));

const within = (...path) => path.reduce((all, number) => all.flatMap((each) => fields(each, number)), [Buffer.concat(replies)]);
const errors = [...within(1, 201, 2), ...within(1, 203, 2)].join("");
if (errors) throw new Error(errors);
console.log(within(1, 203, 3, 5).join("").replace(/\0$/, ""));
