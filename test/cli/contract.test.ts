// Scripts are written against all of this. A snapshot may gain lines; one that loses or changes a line is a break.

import { expect, test } from "vitest";
import * as z from "zod/mini";
import { createProgram } from "../../src/cli/program.ts";
import { configSchema } from "../../src/workspace/schema.ts";
import { shapeOf } from "../rig/json-shape.ts";
import { Project } from "../rig/project.ts";
import { markDeployed } from "../rig/releases.ts";

test("commands and flags", async () => {
  const program = createProgram();
  const lines = [program, ...program.commands].flatMap((command) => [
    `${command.name()} ${command.usage()}`,
    ...command.options.map(({ flags, defaultValueDescription: preset }) => `  ${flags}${preset ? ` = ${preset}` : ""}`),
  ]);
  await expect(`${lines.join("\n")}\n`).toMatchFileSnapshot("snapshots/commands.txt");
});

test("each command's help has an example", () => {
  for (const command of createProgram().commands) {
    let help = "";
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    expect(help).toMatch(new RegExp(`Examples:\\n(.*\\n)*.*lambda-ship ${command.name()}`));
  }
});

test("the JSON Schema that we ship is the validator's", async () => {
  const schema = z.toJSONSchema(configSchema, { io: "input", target: "draft-7" });
  await expect(`${JSON.stringify({ title: "lambda-ship", ...schema }, null, 2)}\n`).toMatchFileSnapshot(
    "../../config/lambda-ship.schema.json",
  );
});

test("the reference of codes is the code's", async () => {
  const subjects = Object.values(import.meta.glob("../../src/system/codes/*.ts", { eager: true }));
  const [ERRORS, WARNINGS] = ["ERRORS", "WARNINGS"].map((kind) =>
    Object.assign({}, ...subjects.map((each) => each[kind])),
  );
  const table = (codes) => [
    "| code | meaning |",
    "| --- | --- |",
    ...Object.keys(codes)
      .sort()
      .map((code) => `| \`${code}\` | ${codes[code]} |`),
  ];
  const page = [
    "# Error and warning codes",
    "",
    "<!-- Generated from src/system/codes/. -->",
    "",
    "Every error and warning ends in its code, and `--json` has it in `error.code`. Scripts can rely on them. The message",
    "itself names the cause and the fix.",
    "",
    "## Errors",
    "",
    ...table(ERRORS),
    "",
    "## Warnings",
    "",
    "`--strict` turns a warning into an error. A package's [`allow`](../config.md#warnings-and-allow) silences one about that",
    "package. `up` also shows the findings of [`check`](../deploying.md) that do not stop it as warnings, with the rule as the code.",
    "",
    ...table(WARNINGS),
  ];
  await expect(`${page.join("\n")}\n`).toMatchFileSnapshot("../../docs/reference/codes.md");
});

test("JSON shapes", async () => {
  const project = new Project({ "api/f": "1", "main.tf": "" }).configure({
    packages: { api: { source: "api" } },
    stacks: { a: null, b: null },
  });
  const lines = [];
  const record = async (args, code = 0) => {
    const document = await project.json(args, { code });
    lines.push(...shapeOf(document, args[0]));
    return document;
  };
  await record(["init"]);
  const { release } = await project.build("--stack", "a");
  await record(["promote", "--from", "a", "--to", "b", "--release", release]);
  await project.build();
  await markDeployed(project);
  project.write({ "api/f": "2" });
  await record(["preview"]);
  await record(["inspect", "api"]);
  await record(["build"]);
  await markDeployed(project);
  for (const command of ["history", "pull", "rollback"]) await record([command]);
  await project.write({ "api/f": "3" }).build();
  await project.write({ "api/f": "4" }).build();
  await record(["gc", "--keep", "0", "--older-than", "0", "--no-live-check"]);
  await record(["no-such-command"], 1);
  await expect(`${lines.join("\n")}\n`).toMatchFileSnapshot("snapshots/json-shapes.txt");
});
