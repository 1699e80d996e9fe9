// The library: all that scripts, and our own CLI, may use. See docs/library.md.

export type { DependencyChange } from "./build/dependency-changes.ts";
export type { Shard } from "./build/shard.ts";
export type { DevFunction, DevUpdate } from "./dev/reports.ts";
export type { Config } from "./engine/config-type.ts";
export type { Engine } from "./engine/engine.ts";
export { defineConfig, type OpenOptions, open } from "./engine/open.ts";
export type * from "./engine/options.ts";
export type { CheckResult, Finding } from "./engine/results/check.ts";
export type { RollbackApplyResult, UpResult } from "./engine/results/deployment.ts";
export type { GcResult } from "./engine/results/gc.ts";
export type { HistoryResult } from "./engine/results/history.ts";
export type { InitFile, InitFunction, InitNote, InitResult } from "./engine/results/init.ts";
export type { InspectedPart, InspectResult } from "./engine/results/inspect.ts";
export type { FileChanges, PackageDetails, PackageResult, PackageStatus } from "./engine/results/packages.ts";
export type { PreviewPackage, PreviewResult } from "./engine/results/preview.ts";
export type { DevResult, HandlerTest, InvokeResult, LogsResult, TestResult } from "./engine/results/run.ts";
export type { TfvarsResult } from "./engine/results/tfvars.ts";
export type { VerifiedFunction, VerifyResult } from "./engine/results/verify.ts";
export { BuildError, type Failure } from "./publish/failures.ts";
export type { HistoryEntry } from "./releases/history.ts";
export type { LogEvent } from "./remote/log-event.ts";
export { type LogLine, parseLogLine } from "./remote/log-line.ts";
export type { Sbom, SbomComponent } from "./sbom/cyclonedx.ts";
export { type ErrorCode, RULE_IDS, type RuleId, type WarningCode } from "./system/codes.ts";
export { type Problem, ShipError } from "./system/errors.ts";
export type { ProgressEvent as ShipEvent } from "./system/progress.ts";
export type { IgnoredRule } from "./workspace/ignored-rules.ts";
