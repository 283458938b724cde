// The pictures of the last few images on view, as addresses that an <image> can show.
import { picture } from "./api.js";

export const FIRST_SIDE = 1600;
export const FULL_SIDE = 8192;
const KEPT = 8;
const kept = new Map(); // from an entry to its addresses by size, oldest first

export function pictureAddress(entry, side = FIRST_SIDE) {
  const sizes = kept.get(entry) ?? {};
  kept.delete(entry);
  kept.set(entry, sizes);
  if (kept.size > KEPT) {
    const [oldest, addresses] = kept.entries().next().value;
    kept.delete(oldest);
    for (const address of Object.values(addresses)) address.then(URL.revokeObjectURL, () => {});
  }
  sizes[side] ??= picture(entry, side).then(URL.createObjectURL, (error) => {
    delete sizes[side];
    throw error;
  });
  return sizes[side];
}
