import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { hasRig } from "../test/rig/environment.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const setupFiles = ["test/rig/isolate.ts"];

export default defineConfig({
  test: {
    root,
    globalSetup: ["test/rig/global-setup.ts"],
    // Most tests wait on a server or a child process.
    maxWorkers: "100%",
    projects: [
      {
        test: {
          name: "unit",
          root,
          setupFiles,
          include: ["test/**/*.test.ts"],
          exclude: ["test/e2e/**"],
          testTimeout: 120_000,
        },
      },
      {
        test: {
          name: "e2e",
          root,
          setupFiles,
          include: hasRig ? ["test/e2e/**/*.test.ts"] : [],
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
