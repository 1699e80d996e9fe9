import { type Listing, noteTree, type WalkRules, walk } from "./walk.ts";

const MAX_REMEMBERED_FILES = 30_000;

/** Remembers the latest walks, so that a folder which several packages name is walked once. */
export class Listings {
  /** Least recently used first. */
  readonly #listings = new Map<string, Listing>();
  #rememberedFiles = 0;

  of(location: string, rules: WalkRules): Listing {
    return noteTree(location, "", rules, this.#find(location, rules));
  }

  #find(location: string, rules: WalkRules): Listing {
    if (rules.scan === undefined) return walk(location, "", rules);
    const known = this.#listings.get(rules.scan);
    const listing = known ?? walk(location, "", rules);
    if (!known) this.#rememberedFiles += listing.files.length;
    this.#listings.delete(rules.scan);
    this.#listings.set(rules.scan, listing);
    for (const [scan, oldest] of this.#listings) {
      // A package often has two sources, its own and a shared one; both must survive until the next package.
      if (this.#rememberedFiles <= MAX_REMEMBERED_FILES || this.#listings.size <= 2) break;
      this.#listings.delete(scan);
      this.#rememberedFiles -= oldest.files.length;
    }
    return listing;
  }
}
