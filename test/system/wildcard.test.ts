import fc from "fast-check";
import { expect, test } from "vitest";
import { wildcardMatcher } from "../../src/system/wildcard.ts";

const word = fc.constantFrom(
  "a",
  "b",
  "@a",
  "a.b",
  "a-b",
  "a/b",
  '["a"]',
  "[0]",
  "(x86)",
  "+",
  "!",
  "{a,b}",
  "?",
  "$",
  "é",
);

function matches([first, ...rest], text) {
  if (first === undefined) return text === "";
  if (first !== "*") return text.startsWith(first) && matches(rest, text.slice(first.length));
  return matches(rest, text) || (text !== "" && matches([first, ...rest], text.slice(1)));
}

test("only * is special", () => {
  const parts = (part) => fc.array(part, { minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(parts(fc.oneof(word, fc.constant("*"))), parts(word), (pattern, words) => {
      const own = pattern.map((part, index) => (part === "*" ? (words[index] ?? "a") : part)).join("");
      for (const text of [own, words.join("")])
        expect(wildcardMatcher([pattern.join("")])(text)).toBe(matches(pattern, text));
    }),
    { seed: 20_261_229, numRuns: 1_000 },
  );
});
