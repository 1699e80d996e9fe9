// Stands in for the package signal-exit, which proper-lockfile and listr2 use to clean up when the process ends.
// The real one handles the process's signals, which a library must leave to the program that uses it.
const onExit = (cleanUp) => process.once("exit", () => cleanUp());
module.exports = Object.assign(onExit, { onExit });
