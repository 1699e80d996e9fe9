import { unescapeText } from "../hcl/syntax/template.ts";

export type InstanceKey = string | number | undefined;

/** One `module.name[key]` of an address. */
export interface ModuleStep {
  name: string;
  key: InstanceKey;
  /** The address of the module instance, up to and including this step. */
  address: string;
}

const STEP = /module\.([^.[]+)(?:\[(\d+|"(?:[^"\\]|\\.)*")\])?/g;

export function moduleSteps(moduleAddress: string): ModuleStep[] {
  return [...moduleAddress.matchAll(STEP)].map(({ 0: whole, 1: name = "", 2: key, index }) => ({
    name,
    key: key === undefined ? undefined : key.startsWith('"') ? unescapeText(key.slice(1, -1)) : Number(key),
    address: moduleAddress.slice(0, index + whole.length),
  }));
}

/** `local` as seen from the root module, whose own address is "". */
export function addressIn(moduleAddress: string, local: string): string {
  return moduleAddress === "" ? local : `${moduleAddress}.${local}`;
}

/** How its module refers to a resource: `aws_subnet.main` or `data.aws_vpc.main`. */
export function referenceTo({ mode, type, name }: { mode: string; type: string; name: string }): string {
  return `${mode === "data" ? "data." : ""}${type}.${name}`;
}

/** Whether `address` is `container`, an instance of it, or inside it. */
export function isInside(container: string, address: string): boolean {
  return address === container || address.startsWith(`${container}.`) || address.startsWith(`${container}[`);
}
