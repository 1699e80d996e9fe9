import fc from "fast-check";
import { expect, test } from "vitest";
import { compareManifests } from "../../src/archive/manifest/changes.ts";
import { createManifest } from "../../src/archive/manifest/manifest.ts";

const SETTINGS = { seed: 20_260_102, numRuns: 500 };

// Few parts, so that two lists have much in common, and among them what looks like the manifest's own syntax.
const part = fc.constantFrom("a", "b", ".", " ", "é", "😀", "\ud800", "\n", "\x7f", "\\", '"', ',{"executable":', "}");
const path = fc.string({ unit: part, minLength: 1, maxLength: 3 });
const entry = fc
  .tuple(fc.constantFrom([false, "file"], [true, "file"], [false, "link"]), path, fc.nat(2))
  .map(([[executable, kind], path, size]) => ({ executable, kind, path, sha256: `${size}`.repeat(64), size }));
const entries = (maxLength) => fc.uniqueArray(entry, { maxLength, selector: ({ path }) => path });
const byPath = (list) => new Map(list.map((item) => [item.path, item]));

test("a manifest's bytes are the plain JSON of its sorted entries", () => {
  fc.assert(
    fc.property(entries(8), (list) => {
      const sorted = [...byPath(list).keys()].sort().map((key) => byPath(list).get(key));
      expect(createManifest(list).bytes.toString()).toBe(JSON.stringify({ entries: sorted, format: 1 }));
    }),
    SETTINGS,
  );
});

test("the changes between two manifests are those between their entries", () => {
  fc.assert(
    fc.property(entries(12), entries(2), entries(2), (common, ours, theirs) => {
      const [before, after] = [byPath([...common, ...ours]), byPath([...common, ...theirs])];
      const paths = (map, keep) => [...map.keys()].filter(keep).sort();
      expect(compareManifests(createManifest([...before.values()]), createManifest([...after.values()]))).toEqual({
        added: paths(after, (key) => !before.has(key)),
        modified: paths(
          after,
          (key) => before.has(key) && JSON.stringify(before.get(key)) !== JSON.stringify(after.get(key)),
        ),
        removed: paths(before, (key) => !after.has(key)),
      });
    }),
    SETTINGS,
  );
});

test("paths are refused exactly when one repeats another, or lies below it", () => {
  const segments = fc.array(fc.constantFrom("a", "a.b", "a-", "a0", "b"), { minLength: 1, maxLength: 2 });
  fc.assert(
    fc.property(fc.array(segments, { maxLength: 5 }), (list) => {
      const paths = list.map((parts) => parts.join("/"));
      const collide = paths.some((a, i) => paths.some((b, j) => i !== j && `${b}/`.startsWith(`${a}/`)));
      const create = () => createManifest(paths.map((path) => ({ path, kind: "file", sha256: "", size: 0 })));
      if (collide) expect(create).toThrow("two sources provide");
      else expect(create().entries).toHaveLength(paths.length);
    }),
    SETTINGS,
  );
});
