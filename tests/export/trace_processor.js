// Runs the web build of Perfetto's trace processor, from the current folder, with its RPC stream on
// standard input and output. That build expects a web worker, so this poses as one.
const fs = require("fs");
const vm = require("vm");

class XMLHttpRequest {
  open(method, file) {
    this.response = fs.readFileSync(file);
  }

  send() {}
}

const worker = { XMLHttpRequest, WorkerGlobalScope: {}, location: { href: "" }, process: undefined };
const requests = new Uint8Array(fs.readFileSync(0));
const stdout = process.stdout;
Object.assign(globalThis, worker, { self: globalThis });
vm.runInThisContext(fs.readFileSync("engine_bundle.js", "utf8"));

setTimeout(() => {
  const port = { postMessage: (reply) => stdout.write(reply) };
  globalThis.onmessage({ data: port });
  port.onmessage({ data: requests });
});
