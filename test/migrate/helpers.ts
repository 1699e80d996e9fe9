import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { parse } from "yaml";
import { init } from "../../src/migrate/init.ts";
import { Project } from "../rig/project.ts";

export const CODE = "def handler(event, context): pass\n";

/** A block as `terraform fmt` writes it. Values are HCL; `extra` goes below the arguments. */
export function block(header, values, extra = "") {
  const entries = Object.entries(values).filter(([, value]) => value !== undefined);
  const width = Math.max(0, ...entries.map(([name]) => name.length));
  const lines = entries.map(([name, value]) => `  ${name.padEnd(width)} = ${value}\n`);
  return `${header} {\n${lines.join("")}${extra && `\n${extra.replace(/^(?=.)/gm, "  ").trimEnd()}\n`}}\n\n`;
}

export function archive(name, values = {}, extra = "") {
  const usual = { type: '"zip"', source_dir: `"\${path.module}/${name}"`, output_path: `"${name}.zip"` };
  return block(`data "archive_file" "${name}"`, { ...usual, ...values }, extra);
}

/** A function that takes its code from the archive `from`. */
export function lambda(name, values = {}, { from = `data.archive_file.${name}`, extra = "" } = {}) {
  const usual = {
    function_name: `"${name}"`,
    role: '"arn:aws:iam::123456789012:role/lambda"',
    runtime: '"python3.12"',
    handler: '"app.handler"',
    filename: `${from}.output_path`,
    source_code_hash: `${from}.output_base64sha256`,
  };
  return block(`resource "aws_lambda_function" "${name}"`, { ...usual, ...values }, extra);
}

export function variables(...names) {
  return names.map((name) => `variable "${name}" {}\n\n`).join("");
}

/** Runs init in this process. Findings come back as "file:line: reason". */
export async function runInit(project, { terraform = [], ...options } = {}) {
  const warnings = [];
  const result = await init(
    { config: project.path("lambda-ship.yaml"), terraform: terraform.map((dir) => project.path(dir)), ...options },
    { notify: ({ message }) => warnings.push(message) },
  );
  const show = ({ path, line, reason }) => `${relative(project.dir, path)}:${line}: ${reason}`;
  return {
    project,
    warnings,
    config: parse(project.read(relative(project.dir, result.configFile))),
    remaining: result.remaining.map(show),
    fixes: result.remaining.map(({ fix }) => fix),
    notes: result.notes.map(show),
    written: result.written.map(({ path }) => relative(project.dir, path)),
  };
}

/** Runs `init --write` on new files, and requires that a second run changes nothing. */
export async function migrate(files, options = {}) {
  const project = new Project(files);
  const result = await runInit(project, { write: true, ...options });
  const { written } = await runInit(project, { write: true, ...options });
  if (written.length > 0) throw new Error(`a second run changed ${written}`);
  return { ...result, packages: result.config.packages, main: project.exists("main.tf") && project.read("main.tf") };
}

/** Every file outside .git, by path. */
export function snapshot({ dir }) {
  const entries = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) => join(entry.parentPath ?? entry.path, entry.name));
  return Object.fromEntries(
    paths.filter((path) => !path.includes("/.git/")).map((path) => [relative(dir, path), readFileSync(path, "utf8")]),
  );
}

export function provisioner(name, command, settings = {}) {
  const step = block('provisioner "local-exec"', { command: JSON.stringify(command), ...settings });
  return block(`resource "null_resource" "${name}"`, {}, step);
}
