import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { stringify } from "yaml";
import { cliPath, runsSources } from "./environment.ts";
import { run, start, succeed } from "./process.ts";

const temporaryFolders = [];

/** Removed when the test file ends. */
export function temporaryFolder() {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "lambda-ship-test-")));
  temporaryFolders.push(folder);
  return folder;
}

export function removeTemporaryFolders() {
  for (const folder of temporaryFolders.splice(0)) fs.rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}

/** A disposable workspace, and the real CLI to run in it. */
export class Project {
  /** `files` maps paths to text, bytes, `{ content, mode }` or `{ link }`. `env` goes to every program run here. */
  constructor(files = {}, { env = {}, dir = join(temporaryFolder(), "project") } = {}) {
    this.dir = dir;
    this.env = env;
    fs.mkdirSync(dir, { recursive: true });
    this.write(files);
  }

  path(...parts) {
    return join(this.dir, ...parts);
  }

  write(files) {
    for (const [name, spec] of Object.entries(files)) {
      const path = this.path(name);
      fs.mkdirSync(dirname(path), { recursive: true });
      if (typeof spec.link === "string") fs.symlinkSync(spec.link, path);
      else fs.writeFileSync(path, spec.content ?? spec);
      if (spec.mode) fs.chmodSync(path, spec.mode);
    }
    return this;
  }

  configure(config) {
    return this.write({ "lambda-ship.yaml": stringify(config) });
  }

  read(name) {
    return fs.readFileSync(this.path(name), "utf8");
  }

  exists(name) {
    return fs.existsSync(this.path(name));
  }

  remove(...names) {
    for (const name of names) fs.rmSync(this.path(name), { recursive: true, force: true });
    return this;
  }

  /** The same sources at another path, without cache, tfvars or Terraform's working files. */
  checkout(dir = join(temporaryFolder(), "elsewhere")) {
    const isSource = (path) => !/^\.lambda-ship$|^\.terraform$|\.tfvars\.json$/.test(basename(path));
    fs.cpSync(this.dir, dir, { recursive: true, verbatimSymlinks: true, filter: isSource });
    return new Project({}, { env: this.env, dir });
  }

  options({ cwd = ".", env = {}, ...rest } = {}) {
    return { cwd: this.path(cwd), env: { ...this.env, ...env }, ...rest };
  }

  /** Runs another program here; it must exit 0. */
  exec(command, args, options = {}) {
    return succeed(command, args, this.options(options));
  }

  async commit() {
    await this.exec("sh", ["-c", "git init -q && git add -A && git commit -q --allow-empty -m change"]);
    return (await this.exec("git", ["rev-parse", "HEAD"])).trim();
  }

  start(args, options = {}) {
    return start(process.execPath, [cliPath, ...args], this.options(options));
  }

  /** Resolves to `{ code, stdout, stderr }`. In a unit test it runs in this process. */
  async ship(args, options = {}) {
    if (runsSources) return (await import("./in-process.ts")).runInProcess(args, this.options(options));
    return run(process.execPath, [cliPath, ...args], this.options(options));
  }

  /** Runs with --json, requires the exit code, and resolves to the document plus `stderr`. */
  async json(args, { code: expected = 0, ...options } = {}) {
    const { code, stdout, stderr } = await this.ship(["--json", ...args], options);
    if (code !== expected)
      throw new Error(`lambda-ship ${args.join(" ")} exited ${code}, not ${expected}\n${stdout}\n${stderr}`);
    return Object.defineProperty(JSON.parse(stdout), "stderr", { value: stderr });
  }

  build(...args) {
    return this.json(["build", ...args]);
  }

  /** Requires exit 1 without a stack trace, and resolves to `{ code, message, fix, detail }`. */
  async failure(args = ["build"], options = {}) {
    const { error, stderr } = await this.json(args, { ...options, code: 1 });
    if (error.code === "internal" || !error.fix) throw new Error(`not a clear error:\n${stderr}`);
    return error;
  }

  tfvars(name = "lambda-ship.auto.tfvars.json") {
    return JSON.parse(this.read(name)).lambda_artifacts;
  }

  /** The path of a package's zip in the local store, when the root module is the workspace. */
  zip(name) {
    return this.path(this.tfvars()[name].filename);
  }
}
