import type { BuildContext } from "../builder.ts";
import type { NodeCheckout } from "./checkout.ts";
import type { InstallRequest } from "./install/inputs.ts";
import { planInstall } from "./install/install.ts";
import type { NodeModules } from "./install/modules.ts";
import type { NodeLockfile } from "./lockfiles/lockfile.ts";

/** One package's way to the installs that the packages of a build share. Each is opened once. */
export class Installs {
  readonly #checkout: NodeCheckout;
  readonly #request: InstallRequest;
  readonly #context: BuildContext;

  constructor(checkout: NodeCheckout, request: InstallRequest, context: BuildContext) {
    this.#checkout = checkout;
    this.#request = request;
    this.#context = context;
  }

  /** Without `isNeeded`, only if that takes no work, or if the project's own scripts must run anyway. */
  async of(lockfile: NodeLockfile, isNeeded: true): Promise<NodeModules>;
  async of(lockfile: NodeLockfile, isNeeded: boolean): Promise<NodeModules | undefined>;
  async of(lockfile: NodeLockfile, isNeeded: boolean): Promise<NodeModules | undefined> {
    const { key, runsProjectScripts, findCached, run } = await planInstall(lockfile, this.#request, this.#context);
    const cached = await this.#checkout.once(["cached", key], findCached);
    return cached ?? (isNeeded || runsProjectScripts ? this.#checkout.once(["installed", key], run) : undefined);
  }
}
