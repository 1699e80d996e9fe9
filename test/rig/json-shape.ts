/** A line for each leaf of a JSON document: its path and its type. A list stands for its first item. */
export function shapeOf(value, path) {
  if (Array.isArray(value)) return value.length === 0 ? [`${path}: list`] : shapeOf(value[0], `${path}[]`);
  if (value === null || typeof value !== "object") return [`${path}: ${value === null ? "null" : typeof value}`];
  return Object.entries(value).flatMap(([key, inner]) => shapeOf(inner, `${path}.${key}`));
}
