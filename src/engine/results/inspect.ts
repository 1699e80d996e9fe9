export type { Inspection as InspectResult } from "../../inspect/inspect.ts";
export type { Part as InspectedPart } from "../../inspect/parts.ts";
