import { expect, test } from "vitest";
import { Project } from "../rig/project.ts";

const [EAST, EUROPE] = ["us-east-1", "eu-west-1"];
const packages = {
  api: { source: "api" },
  edge: { source: "api", region: EAST },
  orders: { source: "api", region: [EUROPE, EAST] },
};

test("a stack narrows each list of regions, and must leave out a package that has none of them", async () => {
  const project = new Project({ "api/app.py": "" });
  const configure = (dev) => project.configure({ packages, stacks: { dev, prod: null } });
  const keysOf = (stack) => Object.keys(project.tfvars(`lambda-ship.${stack}.tfvars.json`));
  const { fix } = await configure({ regions: [EUROPE] }).failure(["build", "--stack", "dev"]);
  const [, region, pattern] = /add (\S+) to the stack's regions, or add "(.*)" to/.exec(fix);

  await configure({ regions: [EUROPE], packages: [pattern] }).build("--stack", "dev", "--stack", "prod");
  expect(keysOf("dev")).toEqual(["api", `orders@${EUROPE}`]);
  expect(keysOf("prod")).toEqual(["api", "edge", `orders@${EUROPE}`, `orders@${EAST}`]);

  await configure({ regions: [EUROPE, region] }).build("--stack", "dev");
  expect(keysOf("dev")).toEqual(keysOf("prod"));
});
