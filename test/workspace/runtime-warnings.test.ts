import { Runtime } from "@aws-sdk/client-lambda";
import { expect, test } from "vitest";
import { KNOWN_RUNTIMES } from "../../src/aws/lambda/runtimes.ts";
import { loadWorkspace } from "../../src/workspace/load.ts";

function warningsFor(runtime) {
  const warnings = [];
  const config = { packages: { api: { source: "api", runtime } } };
  loadWorkspace({ config }, { notify: ({ message }) => warnings.push(message) });
  return warnings;
}

test("each runtime that Lambda once had is called retired", () => {
  const old = Object.values(Runtime).filter((name) => !KNOWN_RUNTIMES.includes(name) && !name.startsWith("custom"));
  expect(old).toContain("nodejs14.x");
  for (const runtime of old) expect(warningsFor(runtime)).toEqual([expect.stringContaining(`"${runtime}" is retired`)]);
});

test("a mistyped runtime is not", () => {
  expect(warningsFor("nodejs21.x")).toEqual([expect.stringContaining("the nearest is")]);
});
