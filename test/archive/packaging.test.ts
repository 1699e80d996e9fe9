import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { elf, machO } from "../rig/binaries.ts";
import { Project, temporaryFolder } from "../rig/project.ts";
import { namesIn, readZip, unzip } from "../rig/zip.ts";

function app(files, settings = {}) {
  return new Project(files).configure({ packages: { app: { source: "src", ...settings } } });
}

async function digestOf(project) {
  return (await project.build()).packages.app.digest;
}

async function zipOf(project) {
  await project.build();
  return readZip(project.zip("app"));
}

async function refusal(project) {
  const error = await project.failure();
  expect(project.exists(".lambda-ship/store")).toBe(false);
  expect(error.message).toContain("app");
  return error;
}

describe.concurrent("modes and times", () => {
  test("group and other permissions change nothing", async () => {
    const project = app({ "src/f": "x" });
    const digests = new Set();
    for (const mode of [0o644, 0o664, 0o600]) {
      fs.chmodSync(project.path("src/f"), mode);
      digests.add(await digestOf(project));
    }
    expect(digests.size).toBe(1);
    expect((await readZip(project.zip("app"))).f.mode).toBe("100644");
  });

  test("a single executable file is stored under its base name, 0755", async () => {
    const zip = await zipOf(app({ "bin/tool": { content: "x", mode: 0o755 } }, { source: "bin/tool" }));
    expect(zip).toEqual({ tool: expect.objectContaining({ mode: "100755" }) });
  });

  test("bootstrap, and what executable names, are 0755 whatever the disk says", async () => {
    const zip = await zipOf(
      app({ "src/bootstrap": "#!/bin/sh\n", "src/bin/a": "", "src/b": "" }, { executable: ["bin/"] }),
    );
    expect([zip.bootstrap.mode, zip["bin/a"].mode, zip.b.mode]).toEqual(["100755", "100755", "100644"]);
  });

  test("a bootstrap script with CRLF line ends is refused", async () => {
    expect((await refusal(app({ "src/bootstrap": "#!/bin/sh\r\nexit\r\n" }))).fix).toContain(".gitattributes");
  });

  test("time of build, time zone and an mtime of 0 leave the zip's bytes alone", async () => {
    const here = app({ "src/nested/f": "x" });
    const there = here.checkout();
    fs.utimesSync(there.path("src/nested/f"), 0, 0);
    await here.json(["build"], { env: { TZ: "America/Los_Angeles" } });
    // A zip's clock ticks every two seconds.
    await new Promise((resolve) => setTimeout(resolve, 2_100));
    await there.json(["build"], { env: { TZ: "Asia/Kathmandu" } });
    expect(fs.readFileSync(there.zip("app"))).toEqual(fs.readFileSync(here.zip("app")));
  });

  test("where the file system has no executable bit or symlinks, git's index supplies them", async () => {
    const unix = app({
      "src/run": { content: "x", mode: 0o755 },
      "src/link": { link: "run" },
      "src/lib": { link: "../lib" },
      "lib/a": "a",
    });
    await unix.commit();
    const dir = join(temporaryFolder(), "clone");
    await unix.exec("git", ["clone", "-q", "-c", "core.symlinks=false", ".", dir]);
    const windows = new Project({}, { dir });
    await windows.exec("sh", ["-c", "git config core.filemode false && chmod 644 src/run && chmod 755 lib/a"]);
    expect(fs.lstatSync(windows.path("src/link")).isFile()).toBe(true);
    expect(await digestOf(windows)).toBe(await digestOf(unix));
  });
});

describe.concurrent("what is in the zip", () => {
  test("default and own excludes apply at any depth, and ! undoes a default", async () => {
    const files = {
      "src/a/__pycache__/x.pyc": "",
      "src/a/b/c.md": "",
      "src/a/.env": "",
      "src/.npmrc": "",
      "src/a/__init__.py": "",
    };
    const project = app(files, { exclude: ["*.md", "!.npmrc"] });
    expect((await project.build()).stderr).toContain('left out "src/a/.env"');
    expect(await namesIn(project.zip("app"))).toEqual([".npmrc", "a/__init__.py"]);
  });

  test("a workspace that packages itself leaves out the config, tfvars and cache", async () => {
    const project = new Project({ "app.py": "" }).configure({
      output: "artifacts.json",
      packages: { app: { source: "." } },
    });
    expect(await digestOf(project)).toBe(await digestOf(project));
    expect(await namesIn(project.path(project.tfvars("artifacts.json").app.filename))).toEqual(["app.py"]);
  });

  test("a list of sources places files, folders and inline content", async () => {
    const source = [
      "src",
      { from: "lib", to: "vendor/lib" },
      { from: "lib/b", to: "c" },
      { from: "lib/b", to: "d/" },
      { content: "é", to: "e" },
    ];
    const zip = await zipOf(app({ "src/a": "", "lib/b": "" }, { source }));
    expect(Object.keys(zip)).toEqual(["a", "c", "d/b", "e", "vendor/lib/b"]);
    expect(zip.e.text).toBe("é");
  });

  test("names in any script keep their bytes, flagged UTF-8", async () => {
    const names = ["#1.py", "[id].js", "a b/café.py", "new\nline", 'q"${x}|', "日本語.txt", "😀"];
    const project = new Project(Object.fromEntries(names.map((name) => [`src/${name}`, name])), {
      dir: join(temporaryFolder(), "é 日本 #[id]"),
    });
    const zip = await zipOf(project.configure({ packages: { app: { source: "src" } } }));
    expect(Object.entries(zip).map(([name, { text, utf8 }]) => [name, text, utf8])).toEqual(
      names.map((name) => [name, name, true]),
    );
    await project.exec("unzip", ["-tq", project.zip("app")]);
  });

  test.each([
    ["an empty source", {}, { source: "" }, "is empty"],
    ["an empty folder", { "src/__pycache__/a": "" }, {}, "no files"],
    ["everything excluded", { "src/a": "" }, { exclude: ["*"] }, "no files"],
    ["a missing source", {}, {}, '"src" does not exist'],
    ["two sources for one path", { "src/a": "", "lib/a": "" }, { source: ["src", "lib"] }, 'two sources provide "a"'],
    [
      "a file and a folder of one name",
      { "src/a": "", "src/a.b": "", "lib/a/b": "" },
      { source: ["src", "lib"] },
      "as a folder",
    ],
    ["a missing handler", { "src/lib/app.py": "" }, { runtime: "python3.13", handler: "app.handler" }, '"app.py"'],
  ])("%s is refused", async (_name, files, settings, cause) => {
    expect((await refusal(app(files, settings))).message).toContain(cause);
  });

  test("a FIFO is refused", async () => {
    const project = app({ "src/a": "" });
    await project.exec("mkfifo", ["src/pipe"]);
    expect((await refusal(project)).message).toContain('"src/pipe" is a FIFO');
  });

  test("a name that is not UTF-8 is refused", async () => {
    const project = app({ "src/a": "" });
    fs.writeFileSync(Buffer.concat([Buffer.from(project.path("src/caf")), Buffer.from([0xe9])]), "");
    expect((await refusal(project)).code).toBe("bad-file-name");
  });

  test("one bad package keeps the good ones from being stored", async () => {
    const project = new Project({ "a/f": "" }).configure({
      packages: { a: { source: "a" }, b: { source: "a" }, mapp: { source: "gone" } },
    });
    await refusal(project);
  });

  test("over Lambda's unzipped limit, the largest folders are named", async () => {
    const project = app({ "src/models/zeros": "", "src/app.py": "x" });
    fs.truncateSync(project.path("src/models/zeros"), 251 * 1024 * 1024);
    expect((await refusal(project)).detail).toMatch(/263\.2 MB +"models\/"/);
  });

  test.each([
    ["lib/_speed.so", elf("arm64")],
    ["node_modules/sharp/sharp.node", machO],
  ])("native code for another platform is refused: %s", async (path, content) => {
    const project = app({ [`src/${path}`]: content });
    expect((await refusal(project)).message).toContain(path);
    await project.configure({ packages: { app: { source: "src", foreignBinaries: [path] } } }).build();
  });

  test("builds for many platforms pass when the right one is among them", async () => {
    const builds = { "darwin-arm64": machO, "linux-arm64": elf("arm64"), "linux-x64": elf("x86_64") };
    const files = Object.entries(builds).map(([platform, content]) => [
      `src/node_modules/a/prebuilds/${platform}/a.node`,
      content,
    ]);
    expect(Object.keys(await zipOf(app(Object.fromEntries(files))))).toHaveLength(3);
  });
});

describe.concurrent("symlinks", () => {
  test("a link to elsewhere in the repository becomes its target, and its siblings stay", async () => {
    const zip = await zipOf(
      app({ "src/shared": { link: "../shared" }, "src/z.py": "z", "shared/a.py": "a", "shared/__pycache__/a": "" }),
    );
    expect(Object.keys(zip)).toEqual(["shared/a.py", "z.py"]);
  });

  test("a link within the package stays a link, and resolves after unzip", async () => {
    const project = app({
      "src/node_modules/a": { link: ".pnpm/a@1/node_modules/a" },
      "src/node_modules/.bin/a": { link: "../a/index.js" },
      "src/node_modules/.pnpm/a@1/node_modules/a/index.js": "a",
    });
    expect((await zipOf(project))["node_modules/a"].mode).toBe("120777");
    const bin = join(await unzip(project.zip("app")), "node_modules/.bin/a");
    expect([fs.lstatSync(bin).isSymbolicLink(), fs.readFileSync(bin, "utf8")]).toEqual([true, "a"]);
  });

  test("a link whose target is excluded, or is another source's namesake, becomes its target", async () => {
    const files = {
      "src/a": { link: "a.md" },
      "src/a.md": "mine",
      "src/b": { link: "../lib/b" },
      "lib/b": "real",
      "other/b": "namesake",
    };
    const zip = await zipOf(
      app(files, {
        source: [
          { from: "src", to: "src" },
          { from: "other", to: "lib" },
        ],
        exclude: ["*.md"],
      }),
    );
    expect([zip["src/a"].text, zip["src/b"].text]).toEqual(["mine", "real"]);
  });

  test("a link to a layer's folder is refused, until keepLinks names it", async () => {
    const files = { "src/node_modules": { link: "/opt/nodejs/node_modules" }, "src/index.js": "" };
    expect((await refusal(app(files))).fix).toContain('keepLinks: ["/node_modules"]');
    const zip = await zipOf(app(files, { keepLinks: ["node_modules"] }));
    expect(zip.node_modules).toMatchObject({ mode: "120777", text: "/opt/nodejs/node_modules" });
  });

  test.each([
    ["loops", { "src/a": { link: "b" }, "src/b": { link: "a" } }],
    ["loops", { "src/up": { link: ".." } }],
    ["loops", { "src/a": { link: "../x" }, "x/y": { link: "../y" }, "y/x": { link: "../x" } }],
    ["leaves the repository", { "src/out": { link: temporaryFolder() } }],
  ])("a link that %s is refused", async (fault, files) => {
    expect((await refusal(app(files))).message).toContain(fault);
  });
});

describe.concurrent("edits", () => {
  test("LF to CRLF is a new digest, and preview says that only line ends differ", async () => {
    const project = app({ "src/a.py": "a\nb\n" });
    const before = await digestOf(project);
    project.write({ "src/a.py": "a\r\nb\r\n" });
    expect((await project.ship(["preview"])).stdout).toContain("a.py (only line ends differ)");
    expect(await digestOf(project)).not.toBe(before);
  });

  test("a package too large to list again still notices every kind of change, and a change of its checks", async () => {
    const project = app({
      ...Object.fromEntries(Array.from({ length: 600 }, (_, index) => [`src/${index}`, "old"])),
      "src/link": { link: "1" },
    });
    const settled = () => new Promise((resolve) => setTimeout(resolve, 50));
    fs.utimesSync(project.path("src/0"), 1e9, 1e9);
    const changes = [
      () => {},
      () => fs.utimesSync(project.write({ "src/0": "new" }).path("src/0"), 1e9, 1e9),
      () => project.remove("src/link").write({ "src/link": { link: "2" } }),
      () => project.configure({ packages: { app: { source: "src", executable: ["/3"] } } }),
      () => project.configure({ packages: { app: { source: { from: "src", to: "lib" }, executable: ["/lib/3"] } } }),
    ];
    const digests = new Set();
    for (const change of changes) {
      change();
      await settled();
      digests.add(await digestOf(project));
    }
    expect(digests.size).toBe(changes.length);
    project.configure({
      packages: { app: { source: { from: "src", to: "lib" }, executable: ["/lib/3"], handler: "app.handler" } },
    });
    expect((await project.failure()).code).toBe("handler-missing");
  });

  test("an edit that keeps size and mtime is seen", async () => {
    const project = app(Object.fromEntries([..."abcdefghij"].map((name) => [`src/${name}`, "old"])));
    fs.utimesSync(project.path("src/a"), 1e9, 1e9);
    await new Promise((resolve) => setTimeout(resolve, 100));
    const before = await digestOf(project);
    expect(fs.readdirSync(project.path(".lambda-ship/cache/stat"))).toHaveLength(1);
    fs.writeFileSync(project.path("src/a"), "new");
    fs.utimesSync(project.path("src/a"), 1e9, 1e9);
    expect(await digestOf(project)).not.toBe(before);
    expect((await readZip(project.zip("app"))).a.text).toBe("new");
  });
});
