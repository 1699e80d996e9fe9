const SECRET_NAME = /TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|API_?KEY|_AUTH/i;
// Shorter values ("true", "1") would blank out ordinary words.
const SHORTEST_SECRET = 8;

/** Hides the credentials in URLs. */
export function redactUrls(text: string): string {
  return text.replace(/(:\/\/)[^\s/"]+@/g, "$1***@");
}

/** Makes another program's output safe to show: hides URL credentials and the values of secret variables. */
export function redact(text: string, environment: NodeJS.ProcessEnv = process.env): string {
  let safe = redactUrls(text);
  for (const [name, value] of Object.entries(environment)) {
    if (value !== undefined && value.length >= SHORTEST_SECRET && SECRET_NAME.test(name)) {
      safe = safe.replaceAll(value, "***");
    }
  }
  return safe;
}
