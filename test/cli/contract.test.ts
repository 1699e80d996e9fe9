// Scripts are written against all of this. A snapshot may gain lines; one that loses or changes a line is a break.

import { expect, test } from "vitest";
import { GENERATED } from "../../config/reference/pages.ts";
import { createProgram } from "../../src/cli/program.ts";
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

test.for(Object.keys(GENERATED))("%s is what npm run reference writes", async (path) => {
  await expect(await GENERATED[path]()).toMatchFileSnapshot(`../../${path}`);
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
