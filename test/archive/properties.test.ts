import * as fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Inspector } from "../../src/archive/manifest/inspector.ts";
import { isSettled } from "../../src/archive/manifest/stat-cache.ts";
import { Scanner } from "../../src/archive/scan/scanner.ts";
import { WorkerPool } from "../../src/archive/workers/pool.ts";
import { assertZipMatches } from "../../src/archive/zip/read-back.ts";
import { Zipper } from "../../src/archive/zip/zipper.ts";
import { Cache } from "../../src/system/files/cache.ts";
import { Project, temporaryFolder } from "../rig/project.ts";

const SETTINGS = { seed: 20_260_101, numRuns: 40 };

const WORTH_CACHING = "large enough for its zip to be kept ".repeat(1_000);

const name = fc
  .string({ unit: fc.constantFrom(...'aAbZ09-_ .é日😀\uffee#\\"\n'), minLength: 1, maxLength: 4 })
  // An editor's lock file is left out of packages.
  .filter((text) => !text.startsWith(".#"));
const content = fc.oneof(
  fc.uint8Array({ maxLength: 200 }).map((bytes) => Buffer.from(bytes)),
  fc.string().map((text) => Buffer.from(text.repeat(40))),
);
// Folders end in "d" and files in "f", so that no path is both.
const path = fc
  .tuple(fc.array(name, { maxLength: 2 }), name)
  .map(([folders, file]) => [...folders.map((f) => `${f}d`), `${file}f`].join("/"));
const tree = fc.uniqueArray(fc.record({ path, content, executable: fc.boolean() }), {
  minLength: 1,
  maxLength: 14,
  selector: (file) => file.path,
});

function lay(files, { permissions = 0o44, mtime = 1e9 } = {}) {
  const specs = files.map(({ path, content, executable }) => [
    path,
    { content, mode: (executable ? 0o700 : 0o600) | permissions },
  ]);
  const project = new Project(Object.fromEntries(specs));
  for (const file of files) fs.utimesSync(project.path(file.path), mtime, mtime);
  return project.dir;
}

async function manifestOf(dir, cacheDir) {
  const { files } = (await Scanner.create({ root: dir, top: dir, ownFiles: [], varFiles: [] })).scan([
    { from: dir, to: "" },
  ]);
  return new Inspector(new Cache(cacheDir), new WorkerPool()).manifestOf(files);
}

async function pack(dir, cacheDir = temporaryFolder(), beforeZipping = () => {}) {
  const manifest = await manifestOf(dir, cacheDir);
  beforeZipping();
  const zip = await new Zipper(new Cache(cacheDir), new WorkerPool()).zip("app", manifest);
  await assertZipMatches(zip.bytes ?? fs.readFileSync(zip.path), manifest.entries);
  return { digest: manifest.digest, hash: zip.hash };
}

test("the same content gives the same digest and zip, whatever its path, order, permissions and mtimes", async () => {
  const circumstances = fc.record({ permissions: fc.integer({ min: 0, max: 0o77 }), mtime: fc.nat(2e9) });
  await fc.assert(
    fc.asyncProperty(tree, circumstances, async (files, other) => {
      expect(await pack(lay(files.toReversed(), other))).toEqual(await pack(lay(files)));
    }),
    SETTINGS,
  );
});

test("a change of any content, name or executable bit gives another digest", async () => {
  const change = fc.constantFrom(
    (file) => ({ ...file, content: Buffer.concat([file.content, Buffer.from([0])]) }),
    (file) => ({ ...file, path: `${file.path}~` }),
    (file) => ({ ...file, executable: !file.executable }),
  );
  await fc.assert(
    fc.asyncProperty(tree, change, async ([first, ...rest], apply) => {
      expect((await pack(lay([apply(first), ...rest]))).digest).not.toBe((await pack(lay([first, ...rest]))).digest);
    }),
    SETTINGS,
  );
});

test("a cache from another build, with any byte of it damaged, changes no result", async () => {
  await fc.assert(
    fc.asyncProperty(tree, fc.nat(), fc.nat(), async (files, fileChoice, byteChoice) => {
      const cacheDir = temporaryFolder();
      const dir = lay([...files, { path: "ballast", content: WORTH_CACHING }]);
      await pack(dir, cacheDir);
      fs.writeFileSync(join(dir, "added"), "new");
      const cached = fs
        .readdirSync(cacheDir, { recursive: true })
        .map((entry) => join(cacheDir, entry))
        .filter((entry) => fs.statSync(entry).isFile());
      const victim = cached[fileChoice % cached.length];
      const bytes = fs.readFileSync(victim);
      bytes[byteChoice % bytes.length] ^= 1;
      fs.writeFileSync(victim, bytes);
      expect(await pack(dir, cacheDir)).toEqual(await pack(dir));
    }),
    SETTINGS,
  );
});

test("a file rewritten between hashing and zipping gets no zip under the old digest", async () => {
  const project = new Project({ f: "old" });
  await expect(pack(project.dir, undefined, () => project.write({ f: "new" }))).rejects.toMatchObject({
    code: "source-changed",
  });
});

test("a file that grows after it was scanned is not cut short", async () => {
  const project = new Project({ f: "old" });
  await expect(pack(project.dir, undefined, () => project.write({ f: "old and more" }))).rejects.toMatchObject({
    code: "source-changed",
  });
});

test("a changed package takes its other entries from its last zip, without reading their files", async () => {
  const project = new Project({ kept: WORTH_CACHING, edited: "1" });
  const cacheDir = temporaryFolder();
  await pack(project.dir, cacheDir);
  const expected = await pack(project.write({ edited: "2" }).dir);
  expect(await pack(project.dir, cacheDir, () => project.remove("kept"))).toEqual(expected);
});

test("packages of one run share what they have in common, and get the zips that each would get alone", async () => {
  await fc.assert(
    fc.asyncProperty(tree, tree, async (first, other) => {
      const moved = first.map((file) => ({ ...file, path: `moved/${file.path}`, executable: !file.executable }));
      const dirs = [lay(first), lay([...other, ...moved])];
      const zipper = new Zipper(new Cache(temporaryFolder()), new WorkerPool());
      const manifests = await Promise.all(dirs.map((dir) => manifestOf(dir, temporaryFolder())));
      for (const [index, manifest] of manifests.entries()) zipper.prepare(`p${index}`, manifest);
      for (const [index, manifest] of manifests.entries()) {
        expect((await zipper.zip(`p${index}`, manifest)).hash).toBe((await pack(dirs[index])).hash);
      }
    }),
    { ...SETTINGS, numRuns: 15 },
  );
});

test("content that could not be read for one zip is read again for the next", async () => {
  const project = new Project({ f: "old" });
  const zipper = new Zipper(new Cache(temporaryFolder()), new WorkerPool());
  const manifest = await manifestOf(project.dir, temporaryFolder());
  project.write({ f: "new" });
  await expect(zipper.zip("app", manifest)).rejects.toMatchObject({ code: "source-changed" });
  project.write({ f: "old" });
  expect((await zipper.zip("app", manifest)).hash).toBe((await pack(project.dir)).hash);
});

test("a file as young as the read is not trusted, for longer where the clock ticks in seconds", () => {
  expect([
    isSettled(9_995.5, 10_000),
    isSettled(9_900.5, 10_000),
    isSettled(9_000, 10_000),
    isSettled(7_000, 10_000),
  ]).toEqual([false, true, false, true]);
});
