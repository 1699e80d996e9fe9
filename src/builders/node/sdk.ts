export { nodeVersionOf, runtimeHas } from "../../starts/node/sdk.ts";
