import { formatBytes } from "../system/text.ts";

const STEPS = 10;

/** Gives `status` each tenth of an upload, so that a log gets few lines. */
export function reportUpload(size: number, status: (detail: string) => void): (sent: number) => void {
  let reported = 0;
  return (sent) => {
    const step = Math.floor((sent / size) * STEPS);
    if (step !== reported && step < STEPS) status(`stored ${formatBytes(sent)} of ${formatBytes(size)}`);
    reported = step;
  };
}
