/** What the main thread and a worker say to each other about a task. */
import type { Batch } from '../copy/rows.js';
import type { ErrorReport } from '../errors.js';
import type { Division, Opening, Outcome, Part, Sample, Target } from '../formats/format.js';
import type { FormatName, Options } from '../options.js';
import type { Failure } from '../store/failures.js';
import type { StoredObject } from '../store/location.js';
import type { SignedRequest, Traffic } from '../store/range.js';

export type Work =
  /** With `keep`, the object is fetched whole and its bytes come back with the sample. */
  | { kind: 'sample'; options: Options; budget: number; keep: boolean }
  | { kind: 'open'; target: Target; opening: Opening }
  | { kind: 'read'; target: Target; part: Part };

export interface Assignment {
  format: FormatName;
  object: StoredObject;
  /** The object's bytes, if they are at hand. */
  content?: Uint8Array;
  work: Work;
}

export type Order =
  | { type: 'start'; assignment: Assignment }
  /** The task may send this many more bytes of rows before it waits. */
  | { type: 'grant'; bytes: number }
  | { type: 'cancel' }
  | { type: 'signed'; call: number; request?: SignedRequest; error?: ErrorReport };

/** What a task's reader takes, in order. */
export type Report =
  | { type: 'guessed'; skip: number }
  | { type: 'notice'; message: string }
  | { type: 'rows'; batch: Batch }
  | { type: 'read'; outcome: Outcome }
  | { type: 'sampled'; sample: Sample; content?: Uint8Array }
  /** `line` is there for a RowError. */
  | { type: 'failed'; error: ErrorReport; line?: number; capturable?: boolean };

export type Message =
  Report | { type: 'divide'; division: Division } | { type: 'sign'; call: number; refusal?: Failure };

export interface ToWorker {
  task: number;
  order: Order;
}

export interface FromWorker {
  task: number;
  message: Message;
  traffic: Traffic;
}
