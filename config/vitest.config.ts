import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const root = fileURLToPath(new URL("..", import.meta.url));
const setupFiles = ["test/rig/isolate.ts"];

export default defineConfig({
  test: {
    root,
    // Most tests wait on a server or a child process.
    maxWorkers: "100%",
    projects: [
      {
        test: {
          name: "unit",
          root,
          setupFiles,
          include: ["test/**/*.test.ts"],
          env: { LAMBDA_SHIP_TEST_SOURCES: "1", NO_COLOR: "1" },
          exclude: ["test/e2e/**"],
          // Loading the sources anew for each file would take longer than the tests.
          isolate: false,
          unstubEnvs: true,
          tags: [
            { name: "slow", description: "Zips hundreds of megabytes, or starts many processes.", timeout: 300_000 },
          ],
          testTimeout: 120_000,
        },
      },
      {
        test: {
          name: "e2e",
          root,
          setupFiles,
          globalSetup: ["test/rig/global-setup.ts"],
          include: ["test/e2e/**/*.test.ts"],
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
