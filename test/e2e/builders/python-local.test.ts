import { join } from "node:path";
import { expect, test } from "vitest";
import { askGuard, GUARDED } from "../../rig/guard.ts";
import { Project, temporaryFolder } from "../../rig/project.ts";
import { codeIn, moduleWheel, offlineMachine, POETRY_BACKEND, poetryCore } from "./python-support.ts";

const under = (folder, files) =>
  Object.fromEntries(Object.entries(files).map(([name, bytes]) => [`${folder}/${name}`, bytes]));

function projectOf(files, options, installer = undefined) {
  const api = { source: "api", runtime: "python3.13", build: { use: "python", installer } };
  return new Project({ ...GUARDED, ...files }, options).configure({ packages: { api } });
}

async function libAfterBuild(project, ...args) {
  await project.build(...args);
  return (await codeIn(project, "api"))["lib.py"];
}

const libraryOf = (text) => ({
  "pyproject.toml": `[project]\nname = "lib"\nversion = "1.0"\n${POETRY_BACKEND}`,
  "lib.py": text,
});

test.each(["uv", "pip"])(
  "a source archive that is replaced in a folder of wheels ships, with %s",
  async (installer) => {
    const files = {
      "api/requirements.txt": "--no-index --find-links ../wheels\nlib==1.0",
      ...under("wheels", poetryCore()),
    };
    const project = projectOf(files, offlineMachine(), installer);
    for (const text of ["old", "new"]) {
      await project.write(under("lib-1.0", libraryOf(text))).exec("tar", ["-czf", "wheels/lib-1.0.tar.gz", "lib-1.0"]);
      if (text === "new") expect(await askGuard(project)).toContain("Changed: wheels/lib-1.0.tar.gz");
      expect(await libAfterBuild(project)).toBe(text);
    }
  },
);

test("uv builds offline, and still sees a rebuilt wheel", async () => {
  const project = projectOf({ "api/requirements.txt": "lib==1.0" }, offlineMachine({ UV_OFFLINE: "1" }));
  project.env.UV_FIND_LINKS = project.path("wheels");
  for (const text of ["old", "new"])
    expect(await libAfterBuild(project.write(under("wheels", await moduleWheel("lib", "1.0", text))))).toBe(text);
  expect(await libAfterBuild(project, "--refresh")).toBe("new");
});

test.each(["uv", "pip"])("%s takes local wheels from a checkout with punctuation in its path", async (installer) => {
  const files = {
    "api/requirements.txt": "--no-index --find-links ../wheels\nlib==1.0\n../named/one-1.0-py3-none-any.whl",
    ...under("wheels", await moduleWheel("lib", "1.0")),
    ...under("named", await moduleWheel("one", "1.0")),
  };
  const dir = join(temporaryFolder(), 'Ann\'s "a, b"; $c #d @e %20');
  const project = projectOf(files, { ...offlineMachine(), dir }, installer);
  await project.build();
  expect(await codeIn(project, "api")).toEqual({ "lib.py": "1.0", "one.py": "1.0" });
});

test("beside a requirement that can move, the guard notices another pin, and passes over a comment", async () => {
  const library = new Project(libraryOf("1"));
  await library.commit();
  await library.exec("git", ["tag", "v1"]);
  const lines = (version) =>
    `--no-index --find-links ../wheels\nlib @ git+file://${library.dir}@v1\nother==${version}\n`;
  const wheels = { ...poetryCore(), ...(await moduleWheel("other", "1.0")), ...(await moduleWheel("other", "2.0")) };
  const project = projectOf({ "api/requirements.txt": lines("1.0"), ...under("wheels", wheels) }, offlineMachine());
  expect((await project.build()).stderr).toContain(
    "cannot see every change to api (a requirement names a branch or tag",
  );
  const ask = (text) => askGuard(project.write({ "api/requirements.txt": text }), { env: project.env });
  expect(await ask(`${lines("1.0")}# a comment`)).toBeUndefined();
  expect(await ask(lines("2.0"))).toContain("Changed: api/requirements.txt");
});
