// In the published declarations, config/types.js replaces this file with a type that is generated from the JSON
// Schema. That one has each key's description, and does not need the validator's types.
export type { Config } from "../workspace/schema.ts";
