// Stands in for bin/lambda-ship.js where a unit test needs a process of its own, so that no bundle is needed.
import { register } from "tsx/esm/api";

register();
await import("../../src/cli/main.ts");
