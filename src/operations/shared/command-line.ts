export { commandLine } from "../../terraform/next-steps.ts";
