// Gives the functions their code, all or none.

import { LATEST } from "../../aws/lambda/arn.ts";
import { downloadCode } from "../../aws/lambda/download.ts";
import type { LiveLambda } from "../../aws/lambda/live-code.ts";
import { FOREIGN } from "../../releases/running/configured.ts";
import { despiteAbort, throwIfAborted } from "../../system/abort.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { messageOf, ShipError } from "../../system/errors.ts";
import { type Host, report, step } from "../../system/progress.ts";
import { listSome } from "../../system/text.ts";
import { moveAlias } from "../change/aliases.ts";
import { CONCURRENT_UPDATES, type CodeChange, type Services, setCode } from "../change/code.ts";
import { isSameVersion, type Surveyed } from "./survey.ts";

export class Updates {
  /** By ARN: the version that the `traffic` alias is to go to. */
  readonly versions = new Map<string, string>();
  readonly #services: Services;
  readonly #host: Host;
  /** A request that failed may still have taken effect. */
  readonly #touched: Surveyed[] = [];

  constructor(services: Services, host: Host) {
    this.#services = services;
    this.#host = host;
  }

  /** Sets the code of `$LATEST`, and publishes the versions to shift to. No alias gets other code yet. */
  async apply(all: readonly Surveyed[]): Promise<void> {
    const host = this.#host;
    // Code that the store lacks is the hardest to put back, so it is replaced last.
    const ordered = all.toSorted((a, b) => Number(a.digest === FOREIGN) - Number(b.digest === FOREIGN));
    await step(
      host,
      "Update",
      all.map(({ address }) => address),
      () =>
        mapConcurrently(ordered, CONCURRENT_UPDATES, async (one) => {
          report(host, one.address, "working", "updating it");
          await this.#update(one).catch((error: unknown) => {
            report(host, one.address, "failed", "failed");
            throw error;
          });
          report(host, one.address, "done", one.setsCode ? "updated" : "published");
        }),
    );
  }

  /** Puts back the code that `$LATEST` had. Resolves to what a person needs to be told, if anything was touched. */
  async undo(): Promise<string | undefined> {
    if (this.#touched.length === 0) return undefined;
    const [back, left]: [string[], string[]] = [[], []];
    const restore = (one: Surveyed): Promise<unknown> =>
      this.#restore(one).then(
        (hadChanged) => hadChanged && back.push(one.address),
        (error: unknown) => left.push(`${one.address} still has the new code: ${messageOf(error)}`),
      );
    await despiteAbort(() =>
      step(this.#host, "Put the code back", [], () => mapConcurrently(this.#touched, CONCURRENT_UPDATES, restore)),
    );
    const summary = back.length > 0 ? [`Put the earlier code of ${listSome(back.sort(), 10)} back.`] : [];
    const advice =
      left.length > 0
        ? ["To end the mix, deploy again, or put that code back the way that it was first deployed."]
        : [];
    return [...summary, ...left, ...advice].join("\n") || "No function was changed.";
  }

  async #update(one: Surveyed): Promise<void> {
    throwIfAborted();
    const { lambda } = this.#services;
    const { arn, address, setsCode, shifts, shifted } = one;
    // An alias on `$LATEST` would get the new code before any test, so it is first given a version of its own.
    if (shifted?.alias?.version === LATEST)
      await moveAlias(lambda, { from: shifted.alias, version: await publishOnce(lambda, one) }, this.#host);
    if (one.earlier.hash !== one.expected) this.#touched.push(one);
    if (!setsCode) return void this.versions.set(arn, await publishOnce(lambda, one));

    // An update that was cut off could still land after `undo` has looked.
    const { version, failure } = await despiteAbort(() =>
      setCode(this.#services, { ...one, use: undefined, publishes: shifts }),
    );
    throwIfAborted();
    if (shifts) this.versions.set(arn, version);
    if (failure === undefined) return;
    const message = `${address} does not run the new code: ${failure}`;
    throw new ShipError({ code: "update-failed", message, fix: "correct that, and run the command again" });
  }

  /** False if there was nothing to put back: the update never took effect, or someone else has replaced it. */
  async #restore(one: Surveyed): Promise<boolean> {
    const { arn, earlier, expected } = one;
    const now = await this.#services.lambda.readFunction(arn);
    if (now?.hash !== expected) return false;
    const change = {
      arn,
      artifact: await this.#earlierCode(one),
      expected: earlier.hash,
      use: undefined,
      publishes: false,
    };
    const { failure } = await setCode(this.#services, change);
    if (failure !== undefined) throw new Error(failure);
    return true;
  }

  async #earlierCode({ arn, name, digest, earlier, shifted }: Surveyed): Promise<CodeChange["artifact"]> {
    const { store, lambda } = this.#services;
    if (earlier.imageUri !== undefined) return { kind: "foreign", source: { ImageUri: earlier.imageUri } };
    const stored = digest === FOREIGN ? undefined : await store.findArtifact(name, digest);
    if (stored) return stored;

    // A shift may outlast the URL that came with `$LATEST`.
    const version = shifted?.shares.find(
      (share) => share.version !== LATEST && share.code?.hash === earlier.hash,
    )?.version;
    const ZipFile = await downloadCode(arn, (version && (await lambda.readFunction(`${arn}:${version}`))) || earlier);
    if (ZipFile === undefined) throw new Error("no release has its earlier code, and Lambda offers no copy");
    return { kind: "foreign", source: { ZipFile } };
  }
}

/** Terraform, or a deploy that was killed, may have published that version already. */
async function publishOnce(lambda: LiveLambda, { arn, latest }: Surveyed): Promise<string> {
  const [newest] = await lambda.listVersions(arn);
  const code = newest && (await lambda.readFunction(`${arn}:${newest.version}`));
  return newest && isSameVersion(code, latest) ? newest.version : lambda.publish(arn);
}
