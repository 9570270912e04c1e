/** Lambda answers with 6 MB at most, and counts the body as a JSON string inside JSON. */
const MAX_LIST_BYTES = 5_500_000;

/** The first of a list, as many as one answer can carry. */
export function fitting<T>(items: T[]): T[] {
  let bytes = 0;
  const end = items.findIndex((item) => {
    bytes += Buffer.byteLength(JSON.stringify(JSON.stringify(item)));
    return bytes > MAX_LIST_BYTES;
  });
  return end < 0 ? items : items.slice(0, end);
}
