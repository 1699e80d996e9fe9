import { closeSync, fstatSync, openSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { isFolder, show } from "../../system/files/lookup.ts";
import { isWithin, relativePath } from "../../system/files/paths.ts";
import { listSome, quote } from "../../system/text.ts";
import type { OptionsOf } from "../../workspace/builders/options.ts";
import { hideFromGit } from "../../workspace/state-folder.ts";
import type { SourcePackage } from "../../workspace/workspace.ts";
import type { BuildContext } from "../builder.ts";
import { describeEnding, runTool } from "../tools/run.ts";
import { Byproducts } from "./byproducts.ts";
import { environmentOf } from "./environment.ts";
import { listSource } from "./inputs.ts";
import type { CommandOutput } from "./output.ts";
import { discardFiles, restoreFiles, withFilesAside } from "./set-aside.ts";

export interface Command {
  pkg: SourcePackage;
  options: OptionsOf<"command">;
  /** Where it runs. */
  folder: string;
  output: CommandOutput;
  /** Whether `inputs` names this file within the output, which then stays in place. */
  isInput(location: string): boolean;
  /** See `LastRun.key`. */
  key: string | undefined;
}

/** Runs the command on an output that holds nothing of an earlier run, and calls `collect` while that is still so. */
export async function runAfresh<T>(command: Command, context: BuildContext, collect: () => Promise<T>): Promise<T> {
  const { folder, output, key } = command;
  hideFromGit(context.workspace);
  restoreFiles(output);
  const { made, leftovers } = output.classify();
  output.clear(made);
  // TypeScript writes no file that these say it has written before.
  const buildInfo = readdirSync(folder).flatMap((name) => (name.endsWith(".tsbuildinfo") ? join(folder, name) : []));
  const aside = [...new Set([...leftovers.filter((location) => !command.isInput(location)), ...buildInfo])];

  const { result, restored } = await withFilesAside(aside, output, async () => {
    const before = output.list();
    // An open folder shows whether it was removed, even if another is made in its place.
    const handle = isFolder(output.location) ? openSync(output.location, "r") : undefined;
    let succeeded = false;
    try {
      const list = (): string[] => listSource(command, context);
      await new Byproducts(folder, context).during(list, () => execute(command, context));
      succeeded = true;
    } finally {
      const wasRemoved = handle !== undefined && fstatSync(handle).nlink === 0;
      if (handle !== undefined) closeSync(handle);
      // The command would have removed the leftovers too, and all that is there now is its own.
      if (wasRemoved && succeeded) discardFiles(output);
      output.record(wasRemoved ? undefined : before, succeeded ? key : undefined);
    }
    return collect();
  });
  const unshipped = restored.filter((location) => isWithin(output.location, location));
  if (unshipped.length > 0) {
    context.scanner.forget();
    const names = listSome(unshipped.map((location) => quote(relativePath(folder, location))));
    context.warnOfCheckout(
      "output-leftover",
      `left out ${names}, which the command did not make; delete it, or name it in build.inputs to ship it`,
    );
  }
  return result;
}

async function execute({ pkg, options, folder }: Command, context: BuildContext): Promise<void> {
  context.status("running its command");
  const { env, passed } = environmentOf(pkg, options);
  await runTool({
    command: options.run,
    cwd: folder,
    inherited: env,
    secretNames: passed,
    timeout: options.timeout,
    explain: (_output, status) => ({
      code: "build-failed",
      message: `the command ${quote(options.run)} ${describeEnding(status)}`,
      fix: `run it in ${show(folder)} to find the cause; if it works there, list the variables that it needs under env or passEnv`,
    }),
  }).finally(() => context.scanner.forget());
}
