import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { installOnce } from "../../src/builders/tools/dependency-cache.ts";
import { Cache } from "../../src/system/files/cache.ts";
import { projectOf, withContext } from "./support.ts";

/** One command, in which three packages ask for the same install: two at once, and one later. */
function countInstalls(project, overrides = {}) {
  return withContext(project, async (base) => {
    const context = { ...base, ...overrides };
    let installs = 0;
    const install = async () => {
      installs++;
      const folder = context.scratchFolder();
      writeFileSync(join(folder, "a"), "content");
      return folder;
    };
    const ask = () => installOnce("inputs", context, install);
    for (const { files } of [...(await Promise.all([ask(), ask()])), await ask()]) {
      expect(files.map(({ content }) => readFileSync(content.location, "utf8"))).toEqual(["content"]);
    }
    return installs;
  });
}

test("an install is shared within a command and with the next, and --refresh repeats it once", async () => {
  const project = projectOf({}, {});
  expect(await countInstalls(project)).toBe(1);
  expect(await countInstalls(project)).toBe(0);
  expect(await countInstalls(project, { refresh: true })).toBe(1);
});

test("a command that writes nothing still installs once", async () => {
  const project = projectOf({}, {});
  expect(
    await countInstalls(project, { cache: new Cache(project.path(".lambda-ship/cache"), { isReadOnly: true }) }),
  ).toBe(1);
  expect(project.exists(".lambda-ship/cache")).toBe(false);
});

test("a cache that cannot be written costs an install for each command", async () => {
  const project = projectOf({}, { ".lambda-ship/cache/dependencies": "a file in the way" });
  expect([await countInstalls(project), await countInstalls(project)]).toEqual([1, 1]);
});
