import type { Command } from "commander";

export function addUp(_program: Command): void {}
