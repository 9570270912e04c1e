/** yazl ships no types. This is the part that zip.mjs uses. */
declare module 'yazl' {
  export class ZipFile {
    outputStream: NodeJS.ReadableStream;
    addBuffer(
      data: Buffer,
      path: string,
      options: { mtime: Date; forceDosTimestamp: boolean; mode: number },
    ): void;
    end(): void;
  }
}
