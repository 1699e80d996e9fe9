import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runJob } from "../../src/archive/workers/jobs.ts";
import { COMPRESSOR } from "../../src/archive/zip/deflate.ts";
import { checkout } from "../rig/environment.ts";

const sha256 = (data) => createHash("sha256").update(data).digest("hex");

// If this fails after an upgrade, every user's zips would get new hashes. Do not update the value: undo the upgrade.
test("the compressor gives the bytes that it always has", async () => {
  const lines = Array.from(
    { length: 20_000 },
    (_, index) => `def f${index}(): return "${sha256(`${index % 300}`).slice(index % 50)}"\n`,
  );
  const contents = [lines.join(""), lines.slice(0, 40).join(""), "a".repeat(70_000)].map((text) => Buffer.from(text));
  const { data } = await runJob(
    "compress",
    contents.map((source) => ({ source, size: source.length, sha256: sha256(source) })),
  );
  expect(sha256(data)).toMatchInlineSnapshot(`"b03db488417f2df4e2aac147b7c611ac5ddec511a0b6d4bfbb1aad41131b55e3"`);
});

test("the cache's label names the installed compressor", () => {
  const { version } = JSON.parse(readFileSync(join(checkout, "node_modules/libdeflate/package.json"), "utf8"));
  expect(COMPRESSOR).toBe(`libdeflate-${version} 5`);
});
