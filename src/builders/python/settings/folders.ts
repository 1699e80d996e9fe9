import { homedir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { isFile } from "../../../files/lookup.ts";

export const ON_WINDOWS = process.platform === "win32";
export const ON_MACOS = process.platform === "darwin";

/** Where a user's settings are, for a tool that follows XDG on macOS too. */
export function xdgConfigHome(): string {
  if (ON_WINDOWS) return process.env.APPDATA ?? join(homedir(), "AppData/Roaming");
  return process.env.XDG_CONFIG_HOME || join(homedir(), ".config");
}

/** Where a user's settings are, for a tool that follows each platform's custom. */
export function nativeConfigHome(): string {
  return ON_MACOS && !process.env.XDG_CONFIG_HOME ? join(homedir(), "Library/Application Support") : xdgConfigHome();
}

export function systemConfigFolders(): string[] {
  if (ON_WINDOWS) return [process.env.ProgramData ?? "C:\\ProgramData"];
  return (process.env.XDG_CONFIG_DIRS || "/etc/xdg").split(delimiter);
}

/** The file that a variable names. The installer runs in `folder`, and the user may have meant their own. */
export function fileNamedBy(variable: string, folder: string): string | undefined {
  const typed = process.env[variable];
  return typed ? ([resolve(folder, typed), resolve(typed)].find(isFile) ?? typed) : undefined;
}
