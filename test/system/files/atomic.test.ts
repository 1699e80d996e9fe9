import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { expect, onTestFinished, test, vi } from "vitest";
import { writeAtomically } from "../../../src/system/files/atomic.ts";
import { Project } from "../../rig/project.ts";

test.each([
  ["win32", "new"],
  ["linux", "old"],
])("after EPERM from a rename on %s, the file is the %s one", (platform, content) => {
  const project = new Project({ file: "old" });
  const actual = process.platform;
  Object.defineProperty(process, "platform", { value: platform });
  onTestFinished(() => void Object.defineProperty(process, "platform", { value: actual }));
  vi.spyOn(fs, "renameSync").mockImplementationOnce(() => {
    throw Object.assign(new Error("held open"), { code: "EPERM" });
  });
  syncBuiltinESMExports();
  const write = () => writeAtomically(project.path("file"), "new");
  if (content === "old") expect(write).toThrow("held open");
  else write();
  expect(project.read("file")).toBe(content);
});
