/** Why a file is left out of packages by default. */
export type Reason = "tool-folder" | "terraform" | "registry-login" | "env" | "credential" | "clutter";

interface Rule {
  reason: Reason;
  /** Of a file or folder at any depth, with `*` as the only wildcard. One with a slash includes its parent's name. */
  names: readonly string[];
  /** Whether it also holds within a dependency, where a test key or an `.envrc` is public and may be needed. */
  inDependencies?: true;
}

const RULES: readonly Rule[] = [
  {
    reason: "tool-folder",
    names: [".git", ".terraform", ".terragrunt-cache", ".lambda-ship", ".lambda-ship.*"],
    inDependencies: true,
  },
  { reason: "terraform", names: ["*.tfstate*", "*.tfvars", "*.tfvars.json"], inDependencies: true },
  { reason: "terraform", names: ["*.tfvars.*", "*.tfvars~", "tfplan", "*.tfplan", "*.tfbackend"] },
  { reason: "registry-login", names: [".npmrc", ".netrc", ".pypirc"], inDependencies: true },
  { reason: "env", names: [".env", ".env.*"], inDependencies: true },
  { reason: "env", names: ["*.env", ".env-*", ".env_*", "*.env.local", "*.env.bak"] },
  {
    reason: "credential",
    names: [
      ...[".envrc", ".envrc.*", ".direnv", ".env~", "*.env~", ".ssh", ".gnupg", ".pgpass", ".vault-token", ".s3cfg"],
      ...["id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk", ".git-credentials", "_netrc"],
      ...[".aws/credentials", ".aws/sso", ".aws/cli", ".docker/config.json", ".dockercfg", ".kube/config"],
      ...[".terraformrc", "terraform.rc", ".tofurc", "credentials.tfrc.json", ".yarnrc", ".yarnrc.yml"],
      ...["pip.conf", "pip.ini", ".cargo/credentials*", ".gem/credentials", ".m2/settings.xml"],
    ],
  },
  { reason: "clutter", names: ["__pycache__", ".DS_Store"], inDependencies: true },
  {
    reason: "clutter",
    names: [
      ...[".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".ipynb_checkpoints", ".tox", ".nox"],
      ...[".coverage", ".coverage.*", ".nyc_output", ".eslintcache", ".turbo", ".idea", "Thumbs.db"],
      ...[".*.swp", ".*.swo", ".*.swn", "*~", ".#*", "#*#"],
    ],
  },
];

const TEMPLATE = /(^|[._-])(example|sample|template|tm?pl|tftpl|j2|dist)(\.env)?$/;
/** `parse.tfstate.js` is code. Most files are, so asking this first also saves time. */
const CODE = /\.([cm]?[jt]sx?|py[ci]?|rb|go|java|class|rs|sh|map|md)$/;

function anyOf(names: readonly string[]): string {
  return `(?:${names.map((name) => name.replaceAll(".", "\\.").replaceAll("*", "[^/]*")).join("|")})$`;
}

// One expression on the name alone clears nearly every file.
const SUSPECT = new RegExp(`^${anyOf(RULES.flatMap(({ names }) => names.map((name) => name.replace(/.*\//, ""))))}`);
const MATCHERS = RULES.map((rule) => ({ ...rule, paths: new RegExp(`(?:^|/)${anyOf(rule.names)}`) }));

/** The rule that covers the file or folder `name` at `path`, whatever its parents are. */
export function ruleFor(name: string, path: string, isFolder: boolean): Rule | undefined {
  if ((name[0] !== "." && CODE.test(name)) || !SUSPECT.test(name)) return undefined;
  const rule = MATCHERS.find(({ paths }) => paths.test(path));
  if (rule?.reason === "terraform" && isFolder && name.endsWith("tfplan")) return undefined;
  // A folder named `.env` is a virtual environment, while `app.env` is anybody's.
  if (rule?.reason === "env" && isFolder)
    return name.startsWith(".env") ? { ...rule, reason: "tool-folder" } : undefined;
  return !isFolder && rule?.reason !== "clutter" && TEMPLATE.test(name) ? undefined : rule;
}
