import { delimiter, join, resolve } from "node:path";
import { currentEnv, homeFolder } from "../../../system/context.ts";
import { isFile } from "../../../system/files/lookup.ts";
import { fromWorkingFolder } from "../../../system/files/paths.ts";

export const ON_WINDOWS = process.platform === "win32";
export const ON_MACOS = process.platform === "darwin";

/** Where a user's settings are, for a tool that follows XDG on macOS too. */
export function xdgConfigHome(): string {
  if (ON_WINDOWS) return currentEnv().APPDATA ?? join(homeFolder(), "AppData/Roaming");
  return currentEnv().XDG_CONFIG_HOME || join(homeFolder(), ".config");
}

/** Where a user's settings are, for a tool that follows each platform's custom. */
export function nativeConfigHome(): string {
  return ON_MACOS && !currentEnv().XDG_CONFIG_HOME
    ? join(homeFolder(), "Library/Application Support")
    : xdgConfigHome();
}

export function systemConfigFolders(): string[] {
  if (ON_WINDOWS) return [currentEnv().ProgramData ?? "C:\\ProgramData"];
  return (currentEnv().XDG_CONFIG_DIRS || "/etc/xdg").split(delimiter);
}

/** The file that a variable names. The installer runs in `folder`, and the user may have meant their own. */
export function fileNamedBy(variable: string, folder: string): string | undefined {
  const typed = currentEnv()[variable];
  return typed ? ([resolve(folder, typed), fromWorkingFolder(typed)].find(isFile) ?? typed) : undefined;
}
