/** Adds what the CLI's text needs beyond the JSON document. It is not enumerable, so `JSON.stringify` leaves it out. */
export function withDetails<Document extends object, Details>(
  document: Document,
  details: Details,
): Document & { readonly details: Details } {
  return Object.defineProperty(document, "details", { value: details }) as Document & { details: Details };
}
