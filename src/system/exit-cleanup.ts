const cleanups: (() => void)[] = [];

/** Newest first, so that a program is stopped before the folder that it writes to is removed. */
function cleanUp(): void {
  for (const cleanup of cleanups.toReversed()) cleanup();
}

/** Runs `cleanup` if the program that uses us exits in the middle of a call, until the returned function is called. */
export function onExit(cleanup: () => void): () => void {
  if (cleanups.length === 0) process.on("exit", cleanUp);
  cleanups.push(cleanup);
  return () => {
    cleanups.splice(cleanups.indexOf(cleanup), 1);
    if (cleanups.length === 0) process.off("exit", cleanUp);
  };
}
