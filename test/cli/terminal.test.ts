import { expect, test } from "vitest";
import { printableLines } from "../../src/cli/terminal.ts";

test("a handler's output cannot give a CI service a command", () => {
  expect(printableLines("::error::x\n  ::add-mask::y\nsee ##[error]z ##vso[task.x]\narn:aws:s3:::a ## b")).toBe(
    ": :error::x\n  : :add-mask::y\nsee ## [error]z ## vso[task.x]\narn:aws:s3:::a ## b",
  );
});
