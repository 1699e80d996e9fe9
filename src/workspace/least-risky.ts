/** The stack to name in a command that people will paste: by its name, a development one first, and production last. */
export function leastRisky(stacks: readonly string[]): string | undefined {
  return (
    stacks.find((name) => /(^|[_-])(dev|sandbox)/i.test(name)) ??
    stacks.find((name) => !/(^|[_-])(prod|prd|live)/i.test(name)) ??
    stacks[0]
  );
}
