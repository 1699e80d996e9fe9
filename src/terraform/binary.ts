import { basename } from "node:path";
import { currentEnv } from "../system/context.ts";
import { codeOf, messageOf, ShipError } from "../system/errors.ts";
import { displayPath } from "../system/files/paths.ts";
import { type Host, report } from "../system/progress.ts";
import { redact } from "../system/secrets.ts";
import { formatBytes, quote } from "../system/text.ts";
import type { TerraformSettings } from "../workspace/workspace.ts";
import { LARGEST_DOCUMENT, type ProcessResult, runToEnd } from "./process.ts";
import { defaultProgram, isTerragrunt } from "./program.ts";

export const TERRAFORM_FAILED = "terraform-failed";

const NEEDS_INIT = /(terraform|tofu)\s+init|Required plugins are not installed/;

const LOCKED = /Error acquiring the state lock/;
const CANNOT_SAVE = /Saving a generated plan is currently not supported/;
const LOCK_WAIT = "20m";

/** Each run decodes the providers' schemas. Collecting garbage less often saves a fifth of that time, for some memory. */
const UNLESS_SET = { GOGC: "300" };

const OWN_RUN = {
  TF_IN_AUTOMATION: "1",
  // Our commands have just built, or report a stale build themselves.
  LAMBDA_SHIP_GUARD: "off",
  // Otherwise Terragrunt puts a time and a name before each line of Terraform's.
  TG_TF_FORWARD_STDOUT: "true",
  TG_NO_COLOR: "true",
};

export interface RunOptions {
  onLine?: (line: string) => void;
  /** The errors that arrived through `onLine`. */
  errors?: () => string;
  /** The line of the progress that shows a wait for the lock. */
  item?: string | undefined;
  /** Called before the command is run again, once the errors so far no longer count. */
  onRetry?: () => void;
}

interface Patience {
  /** Whether `init` may be run when Terraform asks for that. */
  mayInit?: boolean | undefined;
  /** Whether to wait while another run holds the state's lock, rather than fail. */
  waitsForLock?: boolean | undefined;
}

/** Terraform, OpenTofu or Terragrunt, in one root module. */
export class TerraformBinary {
  readonly settings: TerraformSettings;
  readonly #host: Host;
  readonly #program: string;
  readonly #waitsForLock: boolean;
  readonly #mayRunInit: boolean;
  #hasRunInit = false;
  #moduleCopy: string | undefined;

  constructor(settings: TerraformSettings, host: Host, { mayInit = true, waitsForLock = false }: Patience = {}) {
    this.settings = settings;
    this.#mayRunInit = mayInit;
    this.#waitsForLock = waitsForLock;
    this.#host = host;
    this.#program = settings.binary() ?? defaultProgram(settings.dir());
  }

  get name(): string {
    return basename(this.#program);
  }

  /** Under Terragrunt, the copy of the module that Terraform runs in. Otherwise undefined. */
  async moduleCopy(): Promise<string | undefined> {
    if (!isTerragrunt(this.#program)) return undefined;
    this.#moduleCopy ??= JSON.parse(await this.run(["info", "print"])).working_dir;
    return this.#moduleCopy;
  }

  /** Resolves to stdout. Runs `init` and tries again if Terraform asks for that, except to apply. */
  async run(command: readonly string[], args: readonly string[] = [], options: RunOptions = {}): Promise<string> {
    let result = await this.#start(command, args, options);
    if (
      !result.succeeded &&
      this.#mayRunInit &&
      !this.#hasRunInit &&
      command[0] !== "apply" &&
      NEEDS_INIT.test(result.stderr)
    ) {
      this.#hasRunInit = true;
      report(this.#host, `${this.name} init`, "working", "installing providers and modules");
      await this.run(["init"], ["-input=false", "-no-color"]);
      result = await this.#start(command, args, options);
    }
    const errorsOf = ({ stderr }: ProcessResult): string =>
      redact([options.errors?.(), stderr.trim()].filter(Boolean).join("\n"));
    const mayWait = this.#waitsForLock && !args.some((arg) => arg.startsWith("-lock-timeout"));
    if (!result.succeeded && mayWait && LOCKED.test(errorsOf(result))) {
      const holder = /^\W*Who: +(.+)$/m.exec(errorsOf(result))?.[1] ?? "another run";
      const waiting = `waiting for up to ${LOCK_WAIT} for the state's lock, which ${holder} holds`;
      report(this.#host, options.item ?? this.name, "working", waiting);
      options.onRetry?.();
      result = await this.#start(command, [`-lock-timeout=${LOCK_WAIT}`, ...args], options);
    }
    const title = [this.name, ...command].join(" ");
    if (!result.succeeded && !this.#mayRunInit && NEEDS_INIT.test(result.stderr)) {
      const where = quote(displayPath(this.settings.dir()));
      const message = `${this.name} init has not been run in ${where}`;
      throw new ShipError({
        code: TERRAFORM_FAILED,
        message,
        detail: errorsOf(result),
        fix: `run ${this.name} init there`,
      });
    }
    if (!result.succeeded) throw this.#failure(title, errorsOf(result));
    if (result.stdout !== undefined) return result.stdout;
    throw new ShipError({
      code: "terraform-output-too-large",
      message: `the output of ${title} is over the limit of ${formatBytes(LARGEST_DOCUMENT)}`,
      fix: "split the root module, or plan a part of it with -target",
    });
  }

  #failure(title: string, detail: string): ShipError {
    const where = quote(displayPath(this.settings.dir()));
    if (LOCKED.test(detail)) {
      return new ShipError({
        code: "state-locked",
        message: `${title} could not lock the state of ${where}`,
        // Terraform's own text ends in advice to go on without the lock.
        detail: detail.replace(/\s*(Terraform|OpenTofu) acquires a state lock[\s\S]*/, ""),
        fix: `wait for the run that holds it; if that was killed, run ${this.name} force-unlock ${/^\W*ID:\s+([\w-]+)/m.exec(detail)?.[1] ?? "LOCK_ID"} there; then run the command again`,
      });
    }
    if (CANNOT_SAVE.test(detail)) {
      return new ShipError({
        code: "plan-not-saved",
        message: `the backend of ${where} cannot save a plan, so lambda-ship cannot check one and apply it`,
        fix: `tfvars is written: run ${this.name} apply there, and then lambda-ship verify; or replace backend "remote" with a cloud block`,
      });
    }
    const fix = `correct what ${this.name} reports, and run the command again`;
    return new ShipError({ code: TERRAFORM_FAILED, message: `${title} failed in ${where}`, detail, fix });
  }

  async #start(command: readonly string[], args: readonly string[], options: RunOptions): Promise<ProcessResult> {
    const [dir, workspace] = [this.settings.dir(), this.settings.workspace()];
    let result: ProcessResult;
    try {
      result = await runToEnd(this.#program, [...command, ...this.#varFiles(command), ...args], {
        cwd: dir,
        // Unlike `workspace select`, the variable leaves the user's selection alone.
        env: {
          ...UNLESS_SET,
          ...currentEnv(),
          ...OWN_RUN,
          ...(workspace !== undefined && { TF_WORKSPACE: workspace }),
        },
        sharesTerminal: command[0] === "init",
        onLine: options.onLine,
        onInterrupt: (pid) => this.#host.notify({ type: "stopping", program: this.name, pid }),
      });
    } catch (error) {
      throw error instanceof ShipError ? error : this.#cannotStart(error);
    }
    if (!result.wasInterrupted) return result;
    throw new ShipError({
      code: "interrupted",
      message: `interrupted during ${[this.name, ...command].join(" ")}`,
      fix: `run the command again${command[0] === "apply" ? ": what was applied so far is in the state" : ""}`,
    });
  }

  /** OpenTofu also needs variables to reach its backend and to decrypt. */
  #varFiles([command]: readonly string[]): string[] {
    const needsThem = command === "plan" || command === "init" || this.name.startsWith("tofu");
    return needsThem && command !== "apply" ? this.settings.varFiles().map((file) => `-var-file=${file}`) : [];
  }

  #cannotStart(error: unknown): ShipError {
    const binary = isTerragrunt(this.#program) ? this.#program : this.settings.binary();
    return new ShipError({
      code: "terraform-missing",
      message: binary === undefined ? "neither terraform nor tofu is on PATH" : `cannot run ${quote(binary)}`,
      detail: codeOf(error) === "ENOENT" ? undefined : messageOf(error),
      fix: `install ${isTerragrunt(this.#program) ? "Terragrunt" : "Terraform or OpenTofu"}, or set terraform.binary to its path`,
      cause: error,
    });
  }
}
