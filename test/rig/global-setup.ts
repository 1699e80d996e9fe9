import { execFileSync } from "node:child_process";
import { checkout, hasRig } from "./environment.ts";

export default function setup() {
  execFileSync(process.execPath, ["config/bundle.js"], { cwd: checkout, stdio: "inherit" });
  if (hasRig) return;
  const notice = "The test rig is not installed: put micromamba on PATH and run test/rig/install.sh.";
  if (process.env.CI) throw new Error(notice);
  const banner = () => console.warn(`\n${"!".repeat(100)}\nEND-TO-END TESTS SKIPPED. ${notice}\n${"!".repeat(100)}\n`);
  banner();
  return banner;
}
