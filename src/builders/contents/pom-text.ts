/** The content of each `<tag>`. In a POM, the elements that we read do not nest in themselves. */
export function elementsOf(xml: string, tag: string): string[] {
  return [...xml.matchAll(patternOf(tag))].map(([, content]) => content as string);
}

/** Of the first `<tag>`. Undefined if it is empty. */
export function textIn(xml: string, tag: string): string | undefined {
  return elementsOf(xml, tag)[0]?.trim() || undefined;
}

/** Without comments, and without these elements. */
export function without(xml: string, ...tags: string[]): string {
  return tags.reduce((rest, tag) => rest.replace(patternOf(tag), ""), xml.replace(/<!--.*?-->/gs, ""));
}

function patternOf(tag: string): RegExp {
  const name = tag.replaceAll(".", "\\.");
  return new RegExp(`<${name}(?:\\s[^>]*)?(?<!/)>(.*?)</${name}\\s*>`, "gs");
}
