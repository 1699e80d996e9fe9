import { chmodSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { ShipError } from "../../../system/errors.ts";
import { isFile, show } from "../../../system/files/lookup.ts";
import { quote } from "../../../system/text.ts";
import { copyFile } from "../../inputs/package-files.ts";
import { runTool } from "../../tools/run.ts";
import { withoutCredentials } from "../credentials.ts";
import { projectFiles } from "../inputs.ts";
import type { Installable, Requirement } from "../requirements/requirement.ts";
import { indexesIn } from "./environment.ts";
import { type Installer, type Job, runInstaller } from "./installer.ts";

/** `lines`, with a wheel in place of each local project and git repository. */
export async function buildWheels(
  lines: readonly Requirement[],
  installer: Installer,
  job: Job,
): Promise<Installable[]> {
  const build = async (folder: string, shown: string): Promise<string> => {
    const output = job.context.scratchFolder();
    const args =
      installer[0] === "uv" ? ["build", "--wheel", "--no-sources", "--out-dir"] : ["wheel", "--no-deps", "--wheel-dir"];
    const hasNoIndex = lines.some((line) => line.kind === "option" && line.line === "--no-index");
    await runInstaller(installer, job, {
      args: [...args, output, folder, ...(hasNoIndex ? ["--no-index"] : [])],
      lines,
      indexes: job.dependencies.buildIndexes,
      env: indexesIn(lines),
      explain: () => ({
        code: "install-failed",
        message: `cannot build a wheel of ${shown}`,
        fix: "correct what its build reports, or require a wheel of it",
      }),
    });
    const wheel = readdirSync(output).find((name) => name.endsWith("-any.whl"));
    if (wheel !== undefined) return join(output, wheel);
    throw new ShipError({
      code: "no-wheel",
      message: `${shown} has native code, which would be compiled for this machine and not for Lambda`,
      fix: "build a manylinux wheel of it, and require that",
    });
  };

  const built: Installable[] = [];
  for (const line of lines) {
    if (line.kind === "git") {
      const shown = quote(withoutCredentials(line.url));
      const folder = join(await checkOut(line.url, line.ref, shown, job), line.subdirectory);
      built.push({ kind: "project", location: await build(folder, shown), suffix: line.suffix });
    } else if (line.kind === "project") {
      // A hash is that of the source archive, and not of its wheel.
      const suffix = line.suffix.replace(/\s--hash.*/, "");
      built.push({ ...line, suffix, location: await build(copyOf(line.location, job), show(line.location)) });
    } else built.push(line);
  }
  return built;
}

/** Build back ends write into the project. */
function copyOf(project: string, { context }: Job): string {
  const copy = context.scratchFolder();
  for (const file of projectFiles(project, context)) {
    copyFile(file, join(copy, file.path));
    // The wheel takes its modes from the disk, which may differ from what git says.
    if (file.kind === "file") chmodSync(join(copy, file.path), file.executable ? 0o755 : 0o644);
  }
  return isFile(project) ? join(copy, basename(project)) : copy;
}

async function checkOut(url: string, ref: string, shown: string, { context, options }: Job): Promise<string> {
  const folder = context.scratchFolder();
  const git = (...args: string[]): Promise<void> =>
    runTool({
      command: "git",
      args: ["-c", "core.autocrlf=false", ...args],
      cwd: folder,
      // A git hook sets the last three, for the user's own repository.
      env: { GIT_TERMINAL_PROMPT: "0", GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined },
      timeout: options.timeout,
      explain: () => ({
        code: "install-failed",
        message: `cannot check out ${quote(ref)} of ${shown}`,
        fix: "correct what git reports; it gets no input, so it needs stored credentials",
      }),
    });
  await git("clone", "--quiet", "--no-checkout", "--", url, ".");
  // A clone lacks the commits of pull requests.
  const checkOutRef = (name: string): Promise<void> => git("checkout", "--quiet", name.replace(/^-+/, ""), "--");
  await checkOutRef(ref).catch(async () => {
    await git("fetch", "--quiet", "--", "origin", ref);
    await checkOutRef("FETCH_HEAD");
  });
  await git("submodule", "update", "--quiet", "--init", "--recursive");
  return folder;
}
