/** Options for a large cache that is mostly empty. Given `max`, an LRUCache takes all its memory at once. */
export const growingTo = (entries: number) => ({ maxSize: entries, sizeCalculation: () => 1 });
