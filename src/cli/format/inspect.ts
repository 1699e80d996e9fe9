import type { InspectedPart, InspectResult } from "../../index.ts";
import { formatBytes, formatTime, plural } from "../../system/text.ts";
import { paint, printable } from "../terminal.ts";

const PARTS_SHOWN = 20;
const BAR_WIDTH = 16;
const LONGEST_COLUMN = 40;

export function formatInspection(result: InspectResult, { all, bars }: { all: boolean; bars: boolean }): string {
  const { name, size, unzippedSize, parts } = result;
  const shown = all ? parts : parts.slice(0, PARTS_SHOWN);
  const width = Math.min(LONGEST_COLUMN, Math.max(...shown.map((part) => labelOf(part).length)));
  const measures = (bytes: number, hasBar: boolean): string => {
    const share = `${Math.round((100 * bytes) / (unzippedSize || 1))}%`;
    const bar = hasBar ? barOf(bytes / (parts[0]?.size || 1)) : "";
    return `${formatBytes(bytes).padStart(10)} ${share.padStart(4)}  ${bars ? `${paint.cyan(bar.padEnd(BAR_WIDTH))}  ` : ""}`;
  };
  const lines = shown.map((part) =>
    `${measures(part.size, true)}${labelOf(part).padEnd(width)}  ${notesOn(part)}`.trimEnd(),
  );
  const rest = parts.slice(shown.length);
  if (rest.length > 0) {
    const bytes = rest.reduce((total, part) => total + part.size, 0);
    lines.push(measures(bytes, false) + paint.dim(`${plural(rest.length, "smaller part")} (--all lists them)`));
  }
  const zipped = size === null ? "" : `, ${formatBytes(size)} zipped`;
  return [
    `${paint.bold(name)}: ${formatBytes(unzippedSize)}${zipped}`,
    "",
    ...lines,
    "",
    ...limitsOf(result),
    ...originOf(result),
  ].join("\n");
}

function originOf({ builtBy }: InspectResult): string[] {
  if (builtBy === null) return [];
  const { by, commit, run, time } = builtBy;
  const parts = [
    `Built on ${formatTime(time)} UTC`,
    by && `by ${by}`,
    commit && `at commit ${commit.slice(0, 7)}`,
    run && `in ${run}`,
  ];
  return [printable(parts.filter(Boolean).join(" "))];
}

function labelOf({ name, version }: InspectedPart): string {
  return printable(version === null ? name : `${name} ${version}`);
}

function barOf(fraction: number): string {
  const eighths = Math.max(1, Math.round(fraction * BAR_WIDTH * 8));
  return "█".repeat(Math.floor(eighths / 8)) + " ▏▎▍▌▋▊▉".charAt(eighths % 8).trim();
}

function notesOn({ via, version, inRuntime, inLayers }: InspectedPart): string {
  const places = [
    ...(inRuntime ? ["the runtime"] : []),
    ...inLayers.map((layer) => `layer ${layer.name}${layer.version === version ? "" : ` (${layer.version})`}`),
  ];
  return [
    ...(via.length > 0 ? [paint.dim(printable(`via ${via.join(" > ")}`))] : []),
    ...(places.length > 0 ? [paint.yellow(printable(`also in ${places.join(" and ")}`))] : []),
  ].join("  ");
}

function limitsOf({ unzippedSize, maxSize, layers, externalLayers, limit }: InspectResult): string[] {
  const against = (bytes: number, most: number, what: string): string =>
    bytes > most
      ? paint.red(`${formatBytes(bytes - most)} over ${what} of ${formatBytes(most)}`)
      : `${formatBytes(most - bytes)} below ${what} of ${formatBytes(most)}`;
  const total = layers.reduce((sum, layer) => sum + layer.unzippedSize, unzippedSize);
  const listed = layers.map((layer) => `${layer.name} (${formatBytes(layer.unzippedSize)})`).join(", ");
  const subject = layers.length > 0 ? `With ${listed} it is` : "It is";
  return [
    ...(maxSize === null ? [] : [`It is ${against(unzippedSize, maxSize, "its maxSize")}.`]),
    `${subject} ${against(total, limit, "Lambda's limit")}${externalLayers ? ", not counting external layers" : ""}.`,
  ];
}
