import manifest from "../../../package.json" with { type: "json" };

// Changing the level or the library changes the hash of every zip that is made again.
export const DEFLATE_LEVEL = 5;

/** Names all that decides the compressed bytes. package.json pins the library to one version. */
export const COMPRESSOR = `libdeflate-${manifest.devDependencies.libdeflate} ${DEFLATE_LEVEL}`;
