// What `#dist/worker.js` means while the sources run unbundled, as they do in the unit tests.
import { register } from "tsx/esm/api";

register();
await import("../src/archive/workers/worker.ts");
