import { expect, onTestFinished } from "vitest";
import { longTest } from "../../rig/long.ts";
import { startMoto } from "../../rig/servers.ts";
import { code } from "../../rig/shop.ts";
import { COMMON, createProject, lambda } from "./scenario.ts";

const MAIN = `${COMMON}${lambda("api", 'publish = true\ntags = { team = "shop" }')}
resource "aws_lambda_alias" "live" {
  name             = "live"
  function_name    = aws_lambda_function.api.function_name
  function_version = aws_lambda_function.api.version
}`;

longTest("up loads the providers only to plan and to apply, when it changes code or nothing", async () => {
  const moto = await startMoto();
  onTestFinished(() => moto.stop());
  const counting = { content: '#!/bin/sh\necho "$1" >> calls\nexec terraform "$@"\n', mode: 0o755 };
  const project = await createProject(moto, { "main.tf": MAIN, counting }, { terraform: { binary: "./counting" } });
  const callsOfUp = async () => {
    expect((await project.write({ calls: "" }).json(["up", "--yes"])).status).toBe("live");
    return project.read("calls").trim().split("\n");
  };
  expect(await callsOfUp()).toContain("show");
  project.write({ "api/app.py": code("new") });
  expect(await callsOfUp()).toEqual(["plan", "apply", "state"]);
  expect(await callsOfUp()).toEqual(["plan", "state"]);
});
