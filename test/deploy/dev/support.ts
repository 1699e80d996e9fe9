import { onTestFinished } from "vitest";
import { openIn } from "../../rig/engine.ts";
import { waitFor } from "../../rig/process.ts";

/** Runs `dev` in this process until the test ends. Resolves once it is watching. */
export async function startDev(project, options = {}) {
  const [updates, failures, said] = [[], [], []];
  const onEvent = ({ text, message }) => said.push(...[text ?? message ?? []].flat());
  const ship = await openIn(project, { onEvent });
  const stop = new AbortController();
  const handlers = { onUpdate: (update) => updates.push(update), onFailure: (error) => failures.push(error) };
  let error;
  const done = ship.dev({ ...handlers, ...options, signal: stop.signal }).catch((thrown) => {
    error = thrown;
  });
  const until = (condition, what = String(condition)) =>
    waitFor(() => (error ? Promise.reject(error) : condition()), what, 60_000);
  const end = async () => {
    stop.abort();
    await done;
    return error;
  };
  onTestFinished(end);
  await until(() => said.some((text) => text.startsWith("Watching")));
  return { updates, failures, said, until, end };
}
