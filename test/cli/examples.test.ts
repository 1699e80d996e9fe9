import { expect, test } from "vitest";
import { EXAMPLES } from "../../src/cli/examples.ts";
import { createProgram } from "../../src/cli/program.ts";
import { parse } from "../rig/command-line.ts";
import { Project } from "../rig/project.ts";

const names = createProgram().commands.map((command) => command.name());

/** The arguments of each call of lambda-ship in a line, as a real shell splits them. */
async function callsIn(line) {
  const folder = new Project({});
  const stubs = `terraform() { :; }; ship() { printf '%s\\t' "$@" >> calls; echo >> calls; }`;
  await folder.exec("sh", ["-ec", `${stubs}; ${line.replaceAll("lambda-ship ", "ship ")}`]);
  return folder
    .read("calls")
    .split("\t\n")
    .filter(Boolean)
    .map((call) => call.split("\t"));
}

test("every command has examples, and no other does", () => {
  expect(
    Object.keys(EXAMPLES)
      .filter((name) => EXAMPLES[name].length > 0)
      .sort(),
  ).toEqual(names.toSorted());
});

test.for(names)("the help of %s shows examples that parse", async (name) => {
  let help = "";
  createProgram(name)
    .commands[0].configureOutput({ writeOut: (text) => (help += text) })
    .outputHelp();
  expect(help.split("Examples:\n").slice(1)).toEqual([EXAMPLES[name].map((line) => `  ${line}\n`).join("")]);
  for (const line of EXAMPLES[name]) expect((await callsIn(line)).map(parse), line).toContain(name);
});

test("a wrong example would not parse", () => {
  for (const args of [["build", "--onyl"], ["inspect"], ["gc", "--keep", "x"]]) expect(() => parse(args)).toThrow();
});
