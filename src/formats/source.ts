/** One version of an object, as a format may read it. It hides the network, the retries and the pin. */
export interface ByteSource {
  /** For messages: `s3://bucket/key`. */
  path: string;
  size: number;
  /** The bytes from `start` up to `end`, in a buffer of their own. */
  slice(start: number, end: number): Promise<Buffer>;
  /**
   * The same bytes as they arrive. With `orMore`, a store that ignores ranges may go on to the
   * object's end.
   */
  stream(start: number, end: number, orMore?: boolean): AsyncIterable<Buffer>;
  /** Whether the store has been seen to ignore ranges. */
  sequential(): boolean;
  /** Throws if the read has been cancelled. For long stretches of work that fetch and send nothing. */
  checkpoint?(): void;
}
