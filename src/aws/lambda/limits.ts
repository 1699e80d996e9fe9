/** A function and its layers together, unzipped. */
export const UNZIPPED_LIMIT = 262_144_000;

/** A zip that Terraform sends to Lambda itself, as it does with the local store. */
export const DIRECT_UPLOAD_LIMIT = 50 * 1024 * 1024;
