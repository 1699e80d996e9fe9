/** What `known` has for `key`, which is found only the first time. */
export function remember<Key, Value>(
  known: { has(key: Key): boolean; get(key: Key): unknown; set(key: Key, value: NoInfer<Value>): unknown },
  key: Key,
  find: () => Value,
): Value {
  if (!known.has(key)) known.set(key, find());
  return known.get(key) as Value;
}

/** Like `find`, for objects that never change: it runs once for each. */
export function oncePer<Key extends object, Value>(find: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => remember(known, key, () => find(key));
}
