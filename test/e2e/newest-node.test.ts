import { join } from "node:path";
import { expect, test } from "vitest";
import { cliPath, rigDir } from "../rig/environment.ts";
import { Project } from "../rig/project.ts";
import { seeded } from "./faults/random.ts";

test("Node 26 zips a large file among small ones, to the same bytes", async () => {
  const random = seeded("large");
  const text = (size) => random.bytes(size / 2).toString("hex");
  const small = Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`api/${n}`, text(30_000)]));
  const project = new Project({ ...small, "api/large": text(16e6) }).configure({
    packages: { api: { source: "api" } },
  });
  await project.build();
  const expected = project.tfvars();
  // V8 used to abort in most runs, but not in all.
  for (let run = 0; run < 3; run++) {
    project.remove(".lambda-ship", "lambda-ship.auto.tfvars.json");
    await project.exec(join(rigDir, "tools/node26/env/bin/node"), [cliPath, "build"]);
    expect(project.tfvars()).toEqual(expected);
  }
});
