import { displayPath } from "../../system/files/paths.ts";
import { quote } from "../../system/text.ts";
import type { Package } from "../../workspace/workspace.ts";
import type { Pipeline } from "./pipeline.ts";

/** Runs the `before` line of `pkg`. It sees the whole environment: what it makes is read afterwards, like any source. */
export async function runBefore(pkg: Package, pipeline: Pipeline): Promise<void> {
  const { name, before: line } = pkg;
  if (line === undefined) return;
  const { workspace, status } = pipeline.contextFor(name);
  const { describeEnding, runTool } = await import("../../builders/tools/run.ts");
  status(`running ${line}`);
  await runTool({
    command: line,
    cwd: workspace.root,
    timeout: pkg.kind === "source" && "timeout" in pkg.build ? pkg.build.timeout : undefined,
    explain: (_output, ending) => ({
      code: "before-failed",
      message: `the before command ${quote(line)} ${describeEnding(ending)}`,
      fix: `run it in ${quote(displayPath(workspace.root))} to find the cause`,
    }),
  }).finally(() => pipeline.scanner.forget());
}
