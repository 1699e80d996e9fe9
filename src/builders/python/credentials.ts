import { currentEnv } from "../../system/context.ts";

const URL_IN_TEXT = /[a-z][\w+]*:\/\/[^\s"']+/gi;
const USER_INFO = /(:\/\/)([^\s/"]+)@/;
const SECRET_VARIABLE = /(^|_)(\w*TOKEN|SECRET|PASS(WORD|WD)?|PAT|(API)?KEY|CREDENTIALS?|AUTH|SIG(NATURE)?)(_\d+)?$/i;
const SECRET_PARAMETER =
  /([?&])(x-amz-[\w-]+|x-goog-[\w-]+|[\w-]*(token|secret|password|key|keyid|auth|signature)|sig|s[et]|expires)=[^&#]*/gi;
/** Cloudsmith's entitlement token is the first part of the path. */
const TOKEN_IN_PATH = /(:\/\/dl\.cloudsmith\.io\/)[^/]+/;

/** `text` as a fingerprint holds it: the same with any credentials in its URLs, and with none. */
export function withoutCredentials(text: string, variables: NodeJS.ProcessEnv = currentEnv()): string {
  return text.replace(URL_IN_TEXT, (url) => {
    const isSecret = (part: string): boolean =>
      SECRET_VARIABLE.test(/^\$\{(\w+)\}$/.exec(part)?.[1] ?? "") ||
      Object.keys(variables).some((name) => SECRET_VARIABLE.test(name) && variables[name] === part);
    return url
      .replace(USER_INFO, "$1")
      .replace(TOKEN_IN_PATH, "$1***")
      .replace(SECRET_PARAMETER, "$1$2=***")
      .replace(/(?<=[/=])[^/?&=#]{8,}/g, (part) => (isSecret(part) ? "***" : part));
  });
}

/** Whether an installer's file holds a password or a token, and not just the name of a variable. */
export function holdsCredential(text: string): boolean {
  const literal = text.replace(/\$\{\w+\}/g, "");
  const isSecret = (url: string): boolean => {
    const userInfo = USER_INFO.exec(url)?.[2] ?? "";
    const isLogin = /^(git|\*+|[^:]*:)?$/.test(userInfo);
    return !isLogin || /[?&][\w-]*(token|secret|password|key|sig|signature)=[^&#]/i.test(url);
  };
  return (literal.match(URL_IN_TEXT) ?? []).some(isSecret) || /^\s*password\s*=\s*["'][^"']/m.test(literal);
}

/** `url` with these credentials, unless it has its own. */
export function withLogin(url: string, username: string | undefined, password: string | undefined): string {
  if (!(username || password) || USER_INFO.test(url)) return url;
  const login = encodeURIComponent(username ?? "") + (password ? `:${encodeURIComponent(password)}` : "");
  return url.replace(/^https?:\/\//, (scheme) => `${scheme}${login}@`);
}

/** `url` with the credentials of the first of `known` that is on the same server, preferring one that it is below. */
export function withKnownLogin(url: string, known: readonly string[]): string {
  if (USER_INFO.test(url)) return url;
  const serverOf = (text: string): string | undefined => /^https?:\/\/[^/]+/.exec(text.replace(USER_INFO, "$1"))?.[0];
  const logins = known.filter((other) => USER_INFO.test(other) && serverOf(other) === serverOf(url));
  const above = logins.find((other) => url.startsWith(other.replace(USER_INFO, "$1").replace(/(simple)?\/?$/, "")));
  const userInfo = USER_INFO.exec(above ?? logins[0] ?? "")?.[2];
  return userInfo ? url.replace("://", () => `://${userInfo}@`) : url;
}

/** Expands `$NAME` and `${NAME}` in a source's URL as Pipenv and PDM do, which escape what goes into the credentials. */
export function expandUrl(url: string, variables: NodeJS.ProcessEnv): string {
  const expand = (text: string, encode: (value: string) => string): string =>
    text.replace(/\$\{(\w+)\}|\$(\w+)/g, (whole, braced?: string, bare?: string) => {
      const value = variables[braced ?? bare ?? ""];
      return value === undefined ? whole : encode(value);
    });
  const encodeOnce = (value: string): string => value.replace(/%(?![\da-f]{2})|[^%:]/giu, encodeURIComponent);
  return expand(
    url.replace(USER_INFO, (login) => expand(login, encodeOnce)),
    String,
  );
}
