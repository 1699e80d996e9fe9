import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Versions } from "../../../store/records/pins.ts";
import type { Batch } from "../dependencies.ts";
import { withPins } from "../pins.ts";
import { fileUrlOf, formatRequirement, type Index } from "../requirements/requirement.ts";
import { nameOf } from "../requirements/specifier.ts";
import { buildWheels } from "./build-wheel.ts";
import { withConfiguredLogin } from "./environment.ts";
import { chooseInstaller, type Job } from "./installer.ts";
import { normalize } from "./normalize.ts";
import { installWithSources } from "./sdists.ts";

/** Installs into a scratch folder, and returns it. */
export async function install(job: Job, pinned?: Versions): Promise<string> {
  const installer = chooseInstaller(job);
  const builtHere: string[] = [];
  const folders: string[] = [];
  for (const batch of await job.dependencies.batches()) {
    const lines = await buildWheels(batch.lines, installer, job);
    builtHere.push(...lines.flatMap((line) => (line.kind === "project" ? nameOf(formatRequirement(line)) : [])));
    const indexes = batch.wheels ? [indexOf(batch.wheels, job)] : batch.indexes;
    const { folder, built } = await installWithSources(installer, withPins(lines, pinned), indexes, job);
    folders.push(folder);
    builtHere.push(...built);
  }
  // pip skips a folder that its target has already, so namespace packages need a target for each batch.
  const [target = job.context.scratchFolder(), ...others] = folders;
  for (const folder of others) cpSync(folder, target, { recursive: true, verbatimSymlinks: true });
  normalize(target, builtHere, job.context);
  return target;
}

/** An index on disk that links to the locked wheels, so that the installer chooses among them. */
function indexOf(wheels: NonNullable<Batch["wheels"]>, { context, settings }: Job): Index {
  const folder = context.scratchFolder();
  for (const [name, urls] of Object.entries(wheels)) {
    const links = urls
      .map((url) => withConfiguredLogin(url, settings).replace(/[&"<>]/g, (special) => `&#${special.charCodeAt(0)};`))
      .map((url) => `<a href="${url}">${basename(url)}</a>\n`);
    mkdirSync(join(folder, name));
    writeFileSync(join(folder, name, "index.html"), `<!DOCTYPE html>\n${links.join("")}`);
  }
  return { url: fileUrlOf(folder) };
}
