// Reads what packing.c writes.
import { visible } from "./format.js";

const utf8 = new TextDecoder();

class Reader {
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  // By multiplication, since shifts keep only 32 bits.
  unsigned() {
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * weight;
      if (!(byte & 128)) return value;
    }
  }

  signed() {
    const isNegative = this.bytes[this.at] & 1;
    const value = this.unsigned();
    return isNegative ? -(value + 1) / 2 : value / 2;
  }

  // -1 is none.
  index() {
    return this.unsigned() - 1;
  }

  text() {
    const length = this.unsigned();
    this.at += length;
    return length ? visible(utf8.decode(this.bytes.subarray(this.at - length, this.at))) : "";
  }
}

export async function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
  return new Reader(new Uint8Array(await new Response(stream).arrayBuffer()));
}
