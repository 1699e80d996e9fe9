import * as z from "zod/mini";

/** Attaches the text that editors show for a key. */
export function doc<Schema extends z.core.$ZodType>(description: string, schema: Schema): Schema {
  // Many keys share one schema, such as `text`.
  const copy = z.clone(schema);
  z.globalRegistry.add(copy, { description });
  return copy;
}

export function optional<Schema extends z.core.$ZodType>(
  description: string,
  schema: Schema,
): z.ZodMiniOptional<Schema> {
  const wrapped = z.optional(schema);
  z.globalRegistry.add(wrapped, { description });
  return wrapped;
}

/** A mapping that refuses unknown keys. The issue's message carries the known ones, to suggest the nearest. */
export function mapping<Shape extends z.core.$ZodLooseShape>(shape: Shape): z.ZodMiniObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) => (issue.code === "unrecognized_keys" ? Object.keys(shape).join(" ") : undefined),
  });
}

export const text = z.string().check(z.minLength(1));

export const textList = z.array(text);
