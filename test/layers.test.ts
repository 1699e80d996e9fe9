// Holds the source to the table of folders in docs/architecture.md.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, posix, sep } from "node:path";
import { expect, test } from "vitest";
import { checkout } from "./rig/environment.ts";

const source = join(checkout, "src");
const rows = readFileSync(join(checkout, "docs/architecture.md"), "utf8").matchAll(/^\| `src\/(\w+)`/gm);
const layers = [...rows].map(([, folder]) => folder);
const folderOf = (path) => path.split("/")[0];

const imports = readdirSync(source, { recursive: true, encoding: "utf8" })
  .filter((path) => path.endsWith(".ts") && path !== "index.ts")
  .flatMap((path) => {
    const from = path.replaceAll(sep, "/");
    const specifiers = readFileSync(join(source, path), "utf8").matchAll(/(?:from |import\()"(\.[^"]+\.ts)"/g);
    return [...specifiers].map(([, specifier]) => ({ from, to: posix.join(dirname(from), specifier) }));
  });

test("the table names every folder", () => {
  expect(layers.toSorted()).toEqual(readdirSync(source).filter((name) => name !== "index.ts"));
});

test("a folder imports only from those below it", () => {
  const upwards = imports.filter(
    ({ from, to }) => layers.indexOf(folderOf(to)) < layers.indexOf(folderOf(from)) && folderOf(from) !== "cli",
  );
  expect(upwards).toEqual([]);
});

test("the CLI uses the library's public surface, and the functions that format text", () => {
  const used = imports.filter(({ from, to }) => folderOf(from) === "cli" && folderOf(to) !== "cli");
  expect(new Set(used.map(({ to }) => to))).toEqual(new Set(["index.ts", "system/text.ts"]));
});
