import { currentEnv } from "./context.ts";

const SECRET_NAME =
  /TOKEN|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|(API|PRIVATE|ACCESS)_?KEY|_AUTH(?!OR(_|$))|(^|_)(KEY|PASS|PAT|PW|DSN|SK)(_|$)|_PWD(_|$)/i;
/** What a generated key looks like, whatever its variable is called: one long word with digits and letters, and no path. */
const RANDOM_VALUE = /^(?=.*\d)(?=.*[a-z])[\w+=][\w+=/-]{19,}$/i;
// Shorter values ("true", "1") would blank out ordinary words.
const SHORTEST_SECRET = 8;
const SHORTEST_BUILD_SECRET = 4;

const PRIVATE_KEY_BLOCK = /(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----)[\s\S]*?(-----END [A-Z ]*-----|$)/g;
/** As `env`, `set -x` and `cat .env` print it. */
const ASSIGNMENT = /\b([A-Z][A-Z\d]*(?:_[A-Za-z\d]+)*|_authToken|_password)=("[^"\n]*"|'[^'\n]*'|\S+)/g;

/** What is between `://` and the host. A password may hold a slash, which must not be taken for the one after a port. */
export const URL_CREDENTIALS =
  /(?<=:\/\/)[^\s/"]+@|(?<=(?<!ssh):\/\/)[^\s/:"@]*:(?!(?:\d+|\$\{\w+\})\/)[^\s"@]*[^\s"@/]@/g;

export function redactUrls(text: string): string {
  return text.replace(URL_CREDENTIALS, "***@");
}

/** Makes another program's output safe to show: hides URL credentials and the values of secret variables. */
export function redact(text: string, environment: NodeJS.ProcessEnv = currentEnv()): string {
  const secrets = valuesOf(environment, (name) => SECRET_NAME.test(name));
  return redactUrls(hide(text, secrets, SHORTEST_SECRET));
}

/** Like `redact`, and stricter, for a build's log: it may print any variable or file. `passed` names more secrets. */
export function redactBuildLog(text: string, environment: NodeJS.ProcessEnv, passed: readonly string[] = []): string {
  const isSecret = (name: string, value: string): boolean =>
    isNamedAsSecret(name) || passed.includes(name) || RANDOM_VALUE.test(value.replace(/^["']|["']$/g, ""));
  const secrets = valuesOf(environment, isSecret).filter((value) => !/^(true|false|none|null)$/i.test(value));
  return redactUrls(hide(text.replace(PRIVATE_KEY_BLOCK, "$1***$2"), secrets, SHORTEST_BUILD_SECRET)).replace(
    ASSIGNMENT,
    (whole, name: string, value: string) => (isSecret(name, value) ? `${name}=***` : whole),
  );
}

export function isNamedAsSecret(name: string): boolean {
  return SECRET_NAME.test(name) || /^TF_VAR_/.test(name);
}

function valuesOf(environment: NodeJS.ProcessEnv, isWanted: (name: string, value: string) => boolean): string[] {
  return Object.entries(environment).flatMap(([name, value]) => (value && isWanted(name, value) ? value : []));
}

function hide(text: string, secrets: readonly string[], shortest: number): string {
  // A shell joins the lines of a value, and other programs escape it.
  const forms = secrets.flatMap((secret) => [
    secret,
    ...secret.split(/\s*\n\s*/),
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(secret),
  ]);
  return forms
    .filter((form) => form.length >= shortest)
    .sort((a, b) => b.length - a.length)
    .reduce((safe, form) => safe.replaceAll(form, "***"), text);
}
