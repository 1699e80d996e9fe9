import { relative } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { wayBetween } from "../../../src/system/files/paths.ts";

test("the way between two paths is the one that Node finds", () => {
  const path = fc.array(fc.constantFrom("/", "/", "a", "ab", ".", "..", "\\"), { maxLength: 6 }).map((p) => p.join(""));
  const isSame = (from, rest) => {
    expect(wayBetween(from, from + rest)).toBe(relative(from, from + rest));
  };
  fc.assert(fc.property(path, path, isSame), { seed: 11, numRuns: 3_000 });
});
