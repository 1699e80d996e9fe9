import { dirname, join } from "node:path";
import { ShipError } from "../system/errors.ts";
import { quote, suggest } from "../system/text.ts";
import type { ConfigFile } from "./config-file.ts";
import { resolveTyped } from "./paths.ts";
import type { Config } from "./schema.ts";
import type { KeyPath } from "./schema-issues.ts";
import { expandVariables, unlessUnset } from "./variables.ts";
import type { BucketSettings, StoreSettings, TerraformSettings } from "./workspace.ts";

type Section = "store" | "terraform";
type KeyOf<Name extends Section> = keyof NonNullable<Config[Name]> & string;

type StoreKey = Exclude<KeyOf<"store">, "regions">;

interface Setting {
  value?: string | string[] | undefined;
  path: KeyPath;
}

const DEFAULT_OUTPUT = "lambda-ship.auto.tfvars.json";
/** The second tfvars file in a root module, which turns the guard on. */
export const GUARD_FILE = "lambda-ship.guard.auto.tfvars.json";

export function requireStack({ config }: ConfigFile, stack: string): void {
  const names = Object.keys(config.stacks ?? {});
  if (names.includes(stack)) return;
  throw new ShipError({
    code: "stack-unknown",
    message: `there is no stack ${quote(stack)}`,
    fix: names.length > 0 ? suggest(stack, names) : "add it under stacks, or drop --stack and LAMBDA_SHIP_STACK",
  });
}

/** A stack's `store`, `terraform` and `output`, merged over the top-level ones. */
export class StackSettings {
  readonly #file: ConfigFile;
  readonly #stack: string | null;
  readonly #root: string;

  constructor(file: ConfigFile, stack: string | null) {
    this.#file = file;
    this.#stack = stack;
    this.#root = dirname(file.path);
  }

  store(stateDir: string): StoreSettings {
    if (!this.#file.config.store && !this.#own()?.store) return { kind: "local", folder: join(stateDir, "store") };
    return {
      kind: "s3",
      ...this.#bucket(undefined),
      regions: this.#regions().flatMap((region) =>
        this.#hasBucketIn(region) ? { ...this.#bucket(region), region } : [],
      ),
    };
  }

  /** As far as the variables that are set here tell. Also those that it does not inherit, and once did: it may have zips there. */
  regionalBuckets(): { region: string; bucket: string | undefined; prefix: string | undefined }[] {
    return this.#regions().map((region) => {
      const known = (key: StoreKey): string | undefined =>
        unlessUnset(() => this.#expand(this.#lookUpInStore(key, region)));
      return { region, bucket: known("bucket"), prefix: known("prefix")?.replace(/^\/|\/$/g, "") };
    });
  }

  /** A stack with a bucket of its own is kept apart on purpose, so it inherits no regional one. */
  #hasBucketIn(region: string): boolean {
    if (this.#own()?.regions?.includes(region) === false) return false;
    const [own, inherited] = [this.#own()?.store, this.#file.config.store];
    const isApart = own?.bucket !== undefined && own.bucket !== inherited?.bucket;
    return !isApart || own.regions?.[region] !== undefined;
  }

  #regions(): string[] {
    return Object.keys({ ...this.#file.config.store?.regions, ...this.#own()?.store?.regions }).sort();
  }

  /** With a `region`, its keys under `store.regions` come first. */
  #bucket(region: string | undefined): BucketSettings {
    const expanded = (key: StoreKey): string | undefined => this.#expand(this.#lookUpInStore(key, region));
    const required = (key: StoreKey, form: RegExp, hint: string): string =>
      this.#storeValue(key, this.#lookUpInStore(key, region), form, hint);
    const bucket = required("bucket", /^[A-Za-z0-9][\w.-]{1,254}$/, "the bucket's name alone, without s3://");
    const prefix = required(
      "prefix",
      /^\/?(?:(?!\.\.?(?:\/|$))[^/\\\p{Cc}]+(?:\/|$))+$/u,
      'a folder in the bucket that only this project uses, such as "shop"',
    );
    const optional = (key: StoreKey, form: RegExp, hint: string): string | undefined =>
      expanded(key) && required(key, form, hint);
    const kmsKeyId = optional("kmsKeyId", /^[!-~]+$/, "a key's id, ARN or alias");
    const encryption = kmsKeyId
      ? optional("encryption", /^aws:kms(:dsse)?$/, "aws:kms or aws:kms:dsse, or remove kmsKeyId")
      : optional("encryption", /^(AES256|aws:kms(:dsse)?)$/, "AES256, aws:kms or aws:kms:dsse");
    // The others would let strangers read the code.
    const acl = optional(
      "acl",
      /^(bucket-owner-(full-control|read)|private)$/,
      "bucket-owner-full-control, bucket-owner-read or private",
    );
    return {
      bucket,
      prefix: prefix.replace(/^\/|\/$/g, ""),
      region: optional("region", /^[a-z0-9-]+$/, "a region's code, such as eu-west-1"),
      endpoint: optional("endpoint", /^https?:\/\/[^\s/@]+(\/\S*)?$/, "an http:// or https:// URL without credentials"),
      profile: expanded("profile"),
      roleArn: optional("roleArn", /^arn:[!-~]+$/, "a role's ARN"),
      stack: this.#stack ?? undefined,
      kmsKeyId,
      encryption: encryption as BucketSettings["encryption"],
      acl: acl as BucketSettings["acl"],
    };
  }

  terraform(): TerraformSettings {
    return {
      dir: () => resolveTyped(this.#root, this.#value("terraform", "dir") ?? "."),
      binary: () => {
        const binary = this.#value("terraform", "binary");
        return binary !== undefined && /[/\\]/.test(binary) ? resolveTyped(this.#root, binary) : binary;
      },
      varFiles: () => {
        const { value = [], path } = this.#lookUp("terraform", "varFiles");
        return [value].flat().map((typed) => resolveTyped(this.#root, expandVariables(typed, this.#file, path)));
      },
      workspace: () => this.#value("terraform", "workspace"),
    };
  }

  output(): string {
    const typed = this.#own()?.output ?? this.#file.config.output;
    if (typed !== undefined) return resolveTyped(this.#root, typed);
    // Terraform loads every *.auto file, so a stack that shares its root module must not write one.
    const name = this.#sharesRootModule() ? `lambda-ship.${this.#stack}.tfvars.json` : DEFAULT_OUTPUT;
    return join(this.terraform().dir(), name);
  }

  guardFile(): string {
    return join(this.terraform().dir(), GUARD_FILE);
  }

  #sharesRootModule(): boolean {
    if (this.#stack === null) return false;
    const dir = this.terraform().dir();
    return [null, ...Object.keys(this.#file.config.stacks ?? {})].some(
      (other) =>
        other !== this.#stack && unlessUnset(() => new StackSettings(this.#file, other).terraform().dir()) === dir,
    );
  }

  #own(): NonNullable<Config["stacks"]>[string] | undefined {
    return this.#stack === null ? undefined : this.#file.config.stacks?.[this.#stack];
  }

  #lookUp<Name extends Section>(section: Name, key: KeyOf<Name>): Setting {
    type Values = Record<string, string | string[] | undefined> | undefined;
    const own = (this.#own()?.[section] as Values)?.[key];
    const inherited = this.#file.config[section] as Values;
    return own !== undefined || (inherited === undefined && this.#stack !== null)
      ? { value: own, path: ["stacks", this.#stack as string, section, key] }
      : { value: inherited?.[key], path: [section, key] };
  }

  #lookUpInStore(key: StoreKey, region: string | undefined): Setting {
    if (region === undefined || key === "region") return this.#lookUp("store", key);
    const [own, inherited] = [this.#own()?.store, this.#file.config.store].map((one) => one?.regions?.[region]?.[key]);
    const path = ["store", "regions", region, key];
    if (own !== undefined) return { value: own, path: ["stacks", this.#stack as string, ...path] };
    return inherited === undefined ? this.#lookUp("store", key) : { value: inherited, path };
  }

  #value<Name extends Section>(section: Name, key: KeyOf<Name>): string | undefined {
    return this.#expand(this.#lookUp(section, key));
  }

  /** A value that expands to nothing counts as left out. */
  #expand({ value, path }: Setting): string | undefined {
    return (typeof value === "string" && expandVariables(value, this.#file, path)) || undefined;
  }

  #storeValue(key: StoreKey, setting: Setting, form: RegExp, hint: string): string {
    const value = this.#expand(setting);
    if (value !== undefined && form.test(value)) return value;
    const { value: typed, path } = setting;
    const mayWantStack = value === undefined && this.#stack === null && this.#file.config.stacks;
    throw this.#file.errorAt({
      path,
      // The value as typed: what a variable expands to may be a secret.
      message: value === undefined ? `store.${key} is missing` : `store.${key} cannot be ${quote(String(typed))}`,
      fix: `set it to ${hint}${mayWantStack ? ", or choose a stack with --stack" : ""}`,
    });
  }
}
