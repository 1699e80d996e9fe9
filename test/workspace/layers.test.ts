import { expect, test } from "vitest";
import { Project } from "../rig/project.ts";

test.each([
  [{ layers: ["dep"] }, 'there is no layer "dep"'],
  [{ layers: ["other"] }, 'package "other" is not a layer'],
  [{ layers: [], layer: true }, 'the layer "api" cannot have layers'],
])("%j is refused", async (api, message) => {
  const packages = { api: { source: "a", ...api }, other: { source: "a" }, deps: { source: "a", layer: true } };
  expect((await new Project({ "a/a.txt": "" }).configure({ packages }).failure()).message).toContain(message);
});
