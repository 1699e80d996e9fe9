import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { readRequirements } from "../../src/builders/python/requirements/file.ts";
import { findUnpinned, formatRequirement } from "../../src/builders/python/requirements/requirement.ts";
import { Project } from "../rig/project.ts";

const WHEEL = "my wheels/a_b-1.0-py3-none-any.whl";

function read(text) {
  const project = new Project({ "requirements.txt": text, [WHEEL]: "" });
  const { lines } = readRequirements(project.path("requirements.txt"), []);
  const formatted = lines.map((line) =>
    formatRequirement(line).replace(pathToFileURL(project.dir).href, "ROOT").trim(),
  );
  return { lines, formatted };
}

test.each([
  ["a==1  # why\r\n\r\n", ["a==1"]],
  [Buffer.from("\uFEFFa==1\r\n", "utf16le"), ["a==1"]],
  ["a==1 \\\n --hash=sha256:00\n # via b\n", ["a==1  --hash=sha256:00"]],
  ["a @ https://127.0.0.1:1/a.whl#sha256=00", ["a @ https://127.0.0.1:1/a.whl#sha256=00"]],
  ['--no-index --find-link="my wheels"', ["--no-index", "--find-links ROOT/my%20wheels"]],
  ["-f file:///${PROJECT_ROOT}/my%20wheels", ["--find-links ROOT/my%20wheels"]],
  ['a==1; platform_release == "x/y"', ['a==1; platform_release == "x/y"']],
  ["--no-binary :all:\n--pre\n-r requirements.txt", ["--pre"]],
  [`./${WHEEL}[x] ; os_name == "posix"`, ['a_b[x] @ ROOT/my%20wheels/a_b-1.0-py3-none-any.whl ; os_name == "posix"']],
  [`a-b[x] @ file:${WHEEL}`, ["a_b[x] @ ROOT/my%20wheels/a_b-1.0-py3-none-any.whl"]],
  ['-f "my wheels"', ["--find-links ROOT/my%20wheels"]],
])("%j reaches the installer as %j", (text, expected) => {
  expect(read(text).formatted).toEqual(expected);
});

test("only a requirement that allows several versions is unpinned", () => {
  const text =
    'Any_Name\nb>=1\nc==1.*\nd; python_version == "3.13"\ne[x] == 1 ; os_name == "posix"\nf===1\ng @ https://127.0.0.1:1/g.whl';
  expect(findUnpinned(read(text).lines)).toEqual(["any-name", "b", "c", "d"]);
});

test.each([
  ["git+https://127.0.0.1:1/a.git", { url: "https://127.0.0.1:1/a.git", ref: "HEAD", subdirectory: "", suffix: "" }],
  [
    "-e git+ssh://git@127.0.0.1/a.git@fix/x#egg=a[b]",
    { url: "ssh://git@127.0.0.1/a.git", ref: "fix/x", suffix: "[b]" },
  ],
  [
    'a[b] @ git+https://ci:pw@127.0.0.1/a@v1#subdirectory=lib ; os_name == "posix"',
    { url: "https://ci:pw@127.0.0.1/a", ref: "v1", subdirectory: "lib", suffix: '[b] ; os_name == "posix"' },
  ],
])("%j is a repository to build", (text, expected) => {
  const file = new Project({ "requirements.txt": text }).path("requirements.txt");
  expect(readRequirements(file, []).lines).toMatchObject([{ kind: "git", ...expected }]);
});
