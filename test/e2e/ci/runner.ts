// Runs the steps of action.yml as GitHub's runner would, with a folder for its cache.
import { cpSync, existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { parse } from "yaml";
import { baseEnv, checkout } from "../../rig/environment.ts";
import { run } from "../../rig/process.ts";
import { Project } from "../../rig/project.ts";

export const action = parse(readFileSync(join(checkout, "action.yml"), "utf8"));

export class Runner {
  constructor() {
    this.machine = new Project({ "temp/.keep": "" });
  }

  /** Resolves to `{ code, log, summary, PATH }`. */
  async run(project, inputs = {}, { env = {}, event = {}, matrix = null, actionPath = checkout } = {}) {
    const { machine } = this;
    machine.write({ event: JSON.stringify(event), summary: "", path: "" });
    const values = { "github.token": "workflow-token", "toJSON(matrix)": JSON.stringify(matrix) };
    const expand = (text) => text.replace(/\$\{\{ (.*?) \}\}/g, (_, name) => values[name] ?? "");
    for (const [name, input] of Object.entries(action.inputs))
      values[`inputs.${name}`] = String(inputs[name] ?? expand(input.default ?? ""));
    const holds = (comparison) => {
      const [, name, operator, value] = /^(\S+) (==|!=) '(.*)'$/.exec(comparison);
      return (values[name] === value) === (operator === "==");
    };

    let [code, log] = [0, ""];
    for (const step of action.runs.steps) {
      if (code !== 0 || (step.if && !step.if.split(" && ").every(holds))) continue;
      if (step.uses) {
        const [path, entry] = [expand(step.with.path), machine.path("cache", expand(step.with.key))];
        const [from, to] = step.uses.startsWith("actions/cache/save@") ? [path, entry] : [entry, path];
        values[`steps.${step.id}.outputs.cache-hit`] = String(existsSync(from));
        if (existsSync(from)) cpSync(from, to, { recursive: true, verbatimSymlinks: true });
        continue;
      }
      machine.write({ output: "" });
      const result = await run("bash", ["--noprofile", "--norc", "-eo", "pipefail", "-c", expand(step.run)], {
        cwd: project.path(expand(step["working-directory"] ?? ".")),
        env: {
          ...this.#variables(project, actionPath),
          ...env,
          ...Object.fromEntries(Object.entries(step.env).map(([name, value]) => [name, expand(value)])),
        },
      });
      code = result.code;
      log += result.stdout + result.stderr;
      for (const [, name, value] of machine.read("output").matchAll(/^(\w+)=(.*)$/gm))
        values[`steps.${step.id}.outputs.${name}`] = value;
    }
    const PATH = [machine.read("path").trim(), baseEnv.PATH].join(delimiter);
    return { code, log, PATH, summary: machine.read("summary") };
  }

  #variables(project, actionPath) {
    return {
      ...project.env,
      RUNNER_OS: "Linux",
      RUNNER_ARCH: "X64",
      RUNNER_TEMP: this.machine.path("temp"),
      GITHUB_ACTION_PATH: actionPath,
      GITHUB_WORKSPACE: project.dir,
      GITHUB_EVENT_PATH: this.machine.path("event"),
      GITHUB_OUTPUT: this.machine.path("output"),
      GITHUB_PATH: this.machine.path("path"),
      GITHUB_STEP_SUMMARY: this.machine.path("summary"),
      GITHUB_REPOSITORY: "acme/shop",
      GITHUB_WORKFLOW: "preview",
      GITHUB_JOB: "preview",
      GITHUB_RUN_ID: "1",
    };
  }
}
