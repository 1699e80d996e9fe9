import { execFileSync } from "node:child_process";
import { checkout, hasRig } from "./environment.ts";

/** For the end-to-end tests, which run the bundle against real programs. */
export default function setup() {
  if (!hasRig) throw new Error("The test rig is not installed: run test/rig/install.sh, or only npm run test:unit.");
  execFileSync(process.execPath, ["config/bundle.js"], { cwd: checkout, stdio: "inherit" });
}
