import { renameSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { writeAtomically } from "../../src/files/atomic.ts";
import { Project } from "../rig/project.ts";

vi.mock("node:fs", async (original) => {
  const fs = await original<typeof import("node:fs")>();
  return { ...fs, renameSync: vi.fn(fs.renameSync) };
});

test.each([
  ["win32", "new"],
  ["linux", "old"],
])("after EPERM from a rename on %s, the file is the %s one", (platform, content) => {
  const project = new Project({ file: "old" });
  const actual = process.platform;
  Object.defineProperty(process, "platform", { value: platform });
  onTestFinished(() => void Object.defineProperty(process, "platform", { value: actual }));
  vi.mocked(renameSync).mockImplementationOnce(() => {
    throw Object.assign(new Error("held open"), { code: "EPERM" });
  });
  const write = () => writeAtomically(project.path("file"), "new");
  if (content === "old") expect(write).toThrow("held open");
  else write();
  expect(project.read("file")).toBe(content);
});
