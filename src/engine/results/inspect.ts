export type { Inspection as InspectResult } from "../../build/inspect/inspect.ts";
export type { Part as InspectedPart } from "../../build/inspect/parts.ts";
