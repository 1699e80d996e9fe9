// Moves a release's aliases together. An alias is ours only while it routes as we last asked.

import { nameOf } from "../../aws/failures.ts";
import { shortNameOf, unqualified } from "../../aws/lambda/arn.ts";
import type { LiveAlias, Weights } from "../../aws/lambda/replies.ts";
import { percentOn } from "../../releases/running/half-shifted.ts";
import type { ServingReader } from "../../releases/running/serving.ts";
import { awaitWarmUp } from "../../releases/running/warm-up.ts";
import type { Course } from "../../store/records/shifts.ts";
import { despiteAbort, isAborted, throwIfAborted } from "../../system/abort.ts";
import { mapConcurrently } from "../../system/concurrency.ts";
import { messageOf, ShipError } from "../../system/errors.ts";
import type { Host } from "../../system/progress.ts";
import { aliasMoved, moveAlias } from "../change/aliases.ts";
import type { ShiftReport } from "./report.ts";

interface Held extends Course {
  /** As it was last read. */
  alias: LiveAlias;
  /** The shares that it may have by our doing: two while a request is unconfirmed. */
  asked: (number | undefined)[];
}

/** Lambda's quota sets the pace. This only limits what is under way when something fails. */
const AT_ONCE = 8;

export class Router {
  readonly #reader: ServingReader;
  readonly #held: Held[];
  readonly #host: Host;
  /** For the moves themselves, which are reported as one. */
  readonly #quiet: Host;

  constructor(reader: ServingReader, aliases: readonly (Course & { alias: LiveAlias })[], host: Host) {
    this.#reader = reader;
    this.#held = aliases.map((one) => ({ ...one, asked: [percentOn(one, one.alias)] }));
    this.#host = host;
    this.#quiet = { notify: (event) => event.type === "warning" && host.notify(event) };
  }

  /** Whether any alias may be sending requests to a new version. */
  get hasMoved(): boolean {
    return this.#held.some(({ asked }) => asked.some((percent) => percent !== 0));
  }

  /**
   * Resolves once Lambda routes as asked. Below 100, the aliases in `unsplittable` stay on the old version, and one
   * whose weights Lambda refuses is added to it, with the reason.
   */
  async route(percent: number, unsplittable: Map<string, string>): Promise<void> {
    const wantedOf = ({ arn, from, to }: Held): number =>
      from === to || (percent < 100 && unsplittable.has(arn)) ? 0 : percent;
    await mapConcurrently(this.#held, AT_ONCE, async (held) => {
      throwIfAborted();
      const wanted = wantedOf(held);
      // A request that is given up could still arrive after the alias has gone back.
      await despiteAbort(() => this.#move(held, wanted)).catch((error: unknown) => {
        const { cause } = error as Error;
        if (wanted === 100 || held.asked[0] !== 0 || nameOf(cause) !== "InvalidParameterValueException") throw error;
        unsplittable.set(held.arn, `Lambda refuses weights: ${messageOf(cause)}`);
      });
    });
    await mapConcurrently(this.#held, AT_ONCE, (held) => this.#confirm(held, wantedOf(held)));
  }

  /** Throws if someone else has moved an alias. */
  async requireUnmoved(): Promise<void> {
    await mapConcurrently(this.#held, AT_ONCE, (held) => this.#reread(held));
  }

  /** One failure holds back no other alias. Resolves to those that stayed, and whether trying again could move them. */
  async goBack(): Promise<(ShiftReport["left"][number] & { isOurs: boolean })[]> {
    const left: Awaited<ReturnType<Router["goBack"]>> = [];
    const orLeave =
      (work: (held: Held) => Promise<void>) =>
      async (held: Held): Promise<void> => {
        if (left.some(({ arn }) => arn === held.arn)) return;
        await despiteAbort(() => work(held)).catch((error: unknown) => {
          const { code, message } = ShipError.from(error);
          left.push({ arn: held.arn, reason: message, isOurs: code !== "alias-moved" });
        });
      };
    const moveBack = async (held: Held): Promise<void> => {
      held.asked.push(0);
      await this.#reread(held);
      await this.#move(held, 0);
    };
    await mapConcurrently(this.#held, AT_ONCE, orLeave(moveBack));
    // A warm-up takes minutes, and ends without us.
    if (!isAborted())
      await mapConcurrently(
        this.#held,
        AT_ONCE,
        orLeave((held) => this.#confirm(held, 0)),
      );
    return left;
  }

  async #move(held: Held, percent: number): Promise<void> {
    if (percentOn(held, held.alias) === percent) return;
    held.asked.push(percent);
    const mayOverwrite = (now: LiveAlias): boolean => now === held.alias || isOurs(held, now);
    await moveAlias(this.#reader.lambda, { from: held.alias, ...routingOf(held, percent), mayOverwrite }, this.#quiet);
  }

  async #confirm(held: Held, percent: number): Promise<void> {
    const { arn } = held;
    held.asked = [percent];
    await this.#reread(held);
    const route = {
      kind: "alias",
      arn,
      address: undefined,
      mover: "other",
      weights: routingOf(held, percent).weights,
    } as const;
    const live = await this.#reader.follow(unqualified(arn), route, held.alias);
    const { alias, failure } = await awaitWarmUp(this.#reader, live, shortNameOf(arn), this.#host);
    held.alias = alias ?? held.alias;
    if (failure === undefined) return;
    const message = `${shortNameOf(arn)} does not route as asked: ${failure}`;
    throw new ShipError({ code: "update-failed", message, fix: "correct that, and run the command again" });
  }

  async #reread(held: Held): Promise<void> {
    const now = await this.#reader.lambda.readAlias(held.arn);
    if (now === undefined || !isOurs(held, now)) throw aliasMoved(held.arn, now);
    held.alias = now;
  }
}

/** An alias that the shift found with a third version is ours only as long as nobody has touched it. */
function isOurs(held: Held, now: LiveAlias): boolean {
  const percent = percentOn(held, now);
  return held.asked.includes(percent) && (percent !== undefined || now.revisionId === held.alias.revisionId);
}

function routingOf({ from, to }: Course, percent: number): { version: string; weights: Weights } {
  if (percent === 100) return { version: to, weights: {} };
  return { version: from, weights: percent === 0 ? {} : { [to]: Number((percent / 100).toFixed(6)) } };
}
