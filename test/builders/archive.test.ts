import JSZip from "jszip";
import { expect, test } from "vitest";
import { build, projectOf } from "./support.ts";

/** `entries` maps names to text, or to `[text, mode]`. */
function zipOf(entries, options = {}) {
  const zip = new JSZip();
  for (const [name, entry] of Object.entries(entries)) {
    const [content, unixPermissions] = [entry].flat();
    zip.file(name, content, { unixPermissions, createFolders: false });
  }
  return zip.generateAsync({ type: "nodebuffer", platform: "UNIX", ...options });
}

function open(bytes, pkg = {}) {
  return build(projectOf({ archive: "app.jar", ...pkg }, { "app.jar": bytes }));
}

/** Rewrites the size that the only entry declares. */
function declaring(size, bytes) {
  bytes.writeUInt32LE(size, bytes.lastIndexOf("PK\x01\x02") + 24);
  return bytes;
}

test("an archive keeps its contents, modes and links, and loses credentials and what is excluded", async () => {
  const entries = {
    "./run": ["x", 0o100755],
    "lib\\Über.class": "y",
    empty: "",
    "lib/link": ["../run", 0o120777],
    "a/": ["", 0o40755],
    ".env": "secret",
    "deep/.npmrc": "token",
    "README.md": "",
  };
  expect(await open(await zipOf(entries, { compression: "DEFLATE" }), { exclude: ["*.md"] })).toEqual({
    "run*": "x",
    "lib/Über.class": "y",
    empty: "",
    "lib/link@": "../run",
  });
});

test.each([
  ["../up", "x"],
  ["a/../../up", "x"],
  ["..\\up", "x"],
  ["/rooted", "x"],
  ["C:/drive", "x"],
  ["link", ["/opt/a", 0o120777]],
  ["a/link", ["../../up", 0o120777]],
  ["link", ["other-link/..", 0o120777]],
])("the entry %s → %j is refused", async (name, entry) => {
  await expect(open(await zipOf({ [name]: entry }))).rejects.toMatchObject({ code: "archive-unsafe" });
});

test("keepLinks admits a link that leads out", async () => {
  expect(await open(await zipOf({ link: ["/opt/a", 0o120777] }), { keepLinks: ["link"] })).toEqual({
    "link@": "/opt/a",
  });
});

test("a bomb is refused, whether it declares its size or understates it", async () => {
  const zeros = await zipOf({ zeros: Buffer.alloc(1 << 20) }, { compression: "DEFLATE" });
  await expect(open(declaring(3e9, zeros))).rejects.toMatchObject({ code: "package-too-large" });
  await expect(open(declaring(10, zeros))).rejects.toMatchObject({
    code: "archive-invalid",
    detail: expect.stringContaining("too many bytes"),
  });
});

test("a damaged archive, or none, is an error", async () => {
  const bytes = await zipOf({ a: "original" });
  await expect(open(bytes.subarray(0, 60))).rejects.toMatchObject({ code: "archive-invalid" });
  bytes.write("O", bytes.indexOf("original"));
  await expect(open(bytes)).rejects.toMatchObject({ detail: '"a" fails its checksum' });
  await expect(open(bytes, { archive: "absent.zip" })).rejects.toMatchObject({ code: "archive-missing" });
});

test("a jar with a script in front is read", async () => {
  expect(await open(Buffer.concat([Buffer.from("#!/bin/sh\nexec java -jar $0\n"), await zipOf({ a: "1" })]))).toEqual({
    a: "1",
  });
});

test("a jar goes into a Java layer whole", async () => {
  const built = await open(await zipOf({ "A.class": "" }), { layer: true, runtime: "java21" });
  expect(Object.keys(built)).toEqual(["java/lib/app.jar"]);
});
