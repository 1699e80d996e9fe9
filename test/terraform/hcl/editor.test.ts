import { expect, test } from "vitest";
import { Editor } from "../../../src/terraform/hcl/syntax/editor.ts";
import { parseHcl } from "../../../src/terraform/hcl/syntax/parse.ts";

test("a new attribute goes below a comment that runs on from its anchor's line", async () => {
  const file = await parseHcl("main.tf", "block {\n  a = 1 /* one\n  two */ # /*\n}\n");
  const [block] = file.blocks;
  const editor = new Editor(file);
  editor.set(block, new Map([["b", "2"]]), block.attributes.get("a"));
  expect(await editor.result()).toBe("block {\n  a = 1 /* one\n  two */ # /*\n  b = 2\n}\n");
});

test("edits that would break the file are refused", async () => {
  const editor = new Editor(await parseHcl("main.tf", "a = 1\n"));
  editor.replace(4, 5, "[");
  await expect(editor.result()).rejects.toMatchObject({ code: "rewrite-failed" });
});
