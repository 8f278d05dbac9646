import type { Api } from './api.js';
import type { Archive } from './archive.js';

/** What each source of records works with. */
export interface Context {
  api: Api;
  archive: Archive;
  annotations: boolean;
  /** Runs the fetch of one record's details. Returns false if GitHub fails on it, and the next sync must try again. */
  tryRecord(fetch: () => Promise<void>): Promise<boolean>;
  /** Tells the user something that should stay on the screen. */
  notice(text: string): void;
}

/** A change can appear in a list a little after the time that it bears, so each pass looks this far back. */
export const OVERLAP_SECONDS = 10 * 60;

export const DAY_SECONDS = 24 * 60 * 60;
