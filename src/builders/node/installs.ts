import type { BuildContext } from "../builder.ts";
import type { Checkout } from "./checkout.ts";
import type { InstallRequest } from "./install/inputs.ts";
import { planInstall } from "./install/install.ts";
import type { Modules } from "./install/modules.ts";
import type { Lockfile } from "./lockfiles/lockfile.ts";

/** One package's way to the installs that the packages of a build share. Each is opened once. */
export class Installs {
  readonly #checkout: Checkout;
  readonly #request: InstallRequest;
  readonly #context: BuildContext;

  constructor(checkout: Checkout, request: InstallRequest, context: BuildContext) {
    this.#checkout = checkout;
    this.#request = request;
    this.#context = context;
  }

  /** Without `isNeeded`, only if that takes no work, or if the project's own scripts must run anyway. */
  async of(lockfile: Lockfile, isNeeded: true): Promise<Modules>;
  async of(lockfile: Lockfile, isNeeded: boolean): Promise<Modules | undefined>;
  async of(lockfile: Lockfile, isNeeded: boolean): Promise<Modules | undefined> {
    const { key, runsProjectScripts, findCached, run } = await planInstall(lockfile, this.#request, this.#context);
    const cached = await this.#checkout.once(["cached", key], findCached);
    return cached ?? (isNeeded || runsProjectScripts ? this.#checkout.once(["installed", key], run) : undefined);
  }
}
