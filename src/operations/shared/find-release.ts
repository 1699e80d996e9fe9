export { findRelease } from "../../releases/find.ts";
