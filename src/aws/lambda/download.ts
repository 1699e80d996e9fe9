import { buffer } from "node:stream/consumers";
import { currentEnv } from "../../system/context.ts";
import { connectToAws } from "../client-config.ts";
import { send } from "../ecr/http.ts";
import { callAws } from "../failures.ts";
import type { LiveCode } from "./replies.ts";

const THIS_MACHINE = /^http:\/\/(127\.[\d.]+|localhost|\[::1\])[:/]/;

/** The zip that Lambda has at `arn`. Undefined if it offers none. */
export async function downloadCode(arn: string, { location = "" }: LiveCode): Promise<Buffer | undefined> {
  // An emulator may make up an address at AWS.
  const { AWS_ENDPOINT_URL_LAMBDA, AWS_ENDPOINT_URL } = currentEnv();
  const isEmulated = THIS_MACHINE.test(AWS_ENDPOINT_URL_LAMBDA || AWS_ENDPOINT_URL || "");
  if (!(isEmulated ? THIS_MACHINE : /^https?:/).test(location)) return undefined;
  const { requestHandler } = (await connectToAws({})).config;
  return callAws("lambda:GetFunction", `the code of ${arn}`, async () =>
    buffer(await send({ method: "GET", url: new URL(location) }, requestHandler)),
  );
}
