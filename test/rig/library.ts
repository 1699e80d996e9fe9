import { createRequire } from "node:module";

/** The bundled library, as a script gets it. Only for end-to-end tests. */
export function open(options) {
  return createRequire(import.meta.url)("../../dist/index.js").open(options);
}
