// Each builder, under the name that `build` gives it. Its folder's builder.ts has its options, and loads the rest.

export { command } from "./command/builder.ts";
export { files } from "./files/builder.ts";
export { go } from "./go/builder.ts";
export { node } from "./node/builder.ts";
export { python } from "./python/builder.ts";
