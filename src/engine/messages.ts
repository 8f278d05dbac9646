/** What the main thread and a worker say to each other about a task. */

import type { ErrorReport } from '../errors.js';
import type { Place } from '../formats/bundle/member.js';
import type { Division, Opening, Outcome, Part, Sample, Target } from '../formats/format.js';
import { MB } from '../limits.js';
import type { FormatName, Options } from '../options.js';
import type { EncodedRows } from '../rows/copy.js';
import type { Failure } from '../store/failures.js';
import type { StoredObject } from '../store/location.js';
import type { Traffic } from '../store/range.js';
import type { Sent } from './sent.js';
import type { Signature } from './signature.js';

/** The memory that any task is assumed to need: its reader's buffers and its connection's. */
export const TASK_BYTES = MB;

export interface WorkerSettings {
  arena: SharedArrayBuffer;
  pulse: SharedArrayBuffer;
}

export interface MemberFile extends StoredObject {
  bundle: StoredObject;
  place: Place;
}

export const isMember = (object: StoredObject): object is MemberFile => object.bundle !== undefined;

export type Work =
  /** Returns the `Contents` of what may be a bundle. */
  | { kind: 'list' }
  /** Fills one of the temporary files of unpacked.ts. */
  | { kind: 'unpack'; file: string }
  /** With `keep`, the object is fetched whole and its bytes come back with the sample. With `sniff`, only its format is told. */
  | { kind: 'sample'; options: Options; budget: number; keep: boolean; sniff?: boolean }
  | { kind: 'recheck'; options: Options }
  | { kind: 'open'; target: Partial<Target>; opening: Opening }
  /** With `segmentBytes`, the part is a long range, which long-range.ts fetches. */
  | { kind: 'read'; target: Partial<Target>; part: Part; segmentBytes?: number };

export interface Assignment {
  format: FormatName;
  object: StoredObject;
  /** The object's bytes, if they are at hand. */
  content?: Uint8Array;
  work: Work;
  /**
   * For `open` and `read`: the target that all of a scan's tasks share, over which the work's own is laid.
   * It can be megabytes long, so each thread is sent it once.
   */
  sharedTarget?: Target;
}

/**
 * Work that reads no object, such as encoding an export's rows: a call of a module's default export, which is a
 * `JobFunction`. Like any task it may be run twice, so `input` is copied, and large input belongs in shared memory.
 */
export interface Job {
  /** The module's URL. */
  module: string;
  input: unknown;
  /** For errors, such as "writing s3://bucket/key". */
  activity: string;
}

/** The buffers in `transfer` are moved to the main thread, not copied. */
export type JobFunction<Input, Value> = (input: Input) => Promise<{ value: Value; transfer?: ArrayBuffer[] }>;

export const isJob = (assignment: Assignment | Job): assignment is Job => 'module' in assignment;

/** What a run of a task starts with. */
export interface Terms {
  /** Bytes of rows that it may send. */
  credit: number;
  /** Bytes of memory that it may use. */
  memory: number;
  /** What earlier runs have sent, and this one is to leave out. */
  sent: Sent;
  /** For its first requests, if the object has been signed for already. */
  signature?: Signature;
}

/** What the main thread tells a worker about a task. */
export type Order =
  /** `targetId` takes the place of the assignment's `sharedTarget`, which the worker holds already. */
  | { type: 'start'; assignment: Assignment | Job; terms: Terms; targetId?: number }
  /** The answer to `need`. */
  | { type: 'allow'; bytes: number }
  /** The task may send this many more bytes of rows before it waits. */
  | { type: 'grant'; bytes: number }
  | { type: 'cancel' }
  /** The answer to `unpack`. */
  | { type: 'unpacked'; descriptor: number }
  | { type: 'signed'; call: number; signature?: Signature; error?: ErrorReport };

/** What a task reports to the scan that started it, in order. */
export type Report =
  | { type: 'guessed'; skip: number }
  | { type: 'notice'; message: string }
  | { type: 'rows'; batch: EncodedRows }
  | { type: 'read'; outcome: Outcome }
  | { type: 'sampled'; sample: Sample; content?: Uint8Array }
  | { type: 'rechecked' }
  | { type: 'returned'; value: unknown; transfer?: ArrayBuffer[] }
  /** `line` is there for a RowError. */
  | { type: 'failed'; error: ErrorReport; line?: number; capturable?: boolean };

export type Message =
  | Report
  | { type: 'divide'; division: Division }
  | { type: 'sign'; call: number; refusal?: Failure }
  /** The task waits for the temporary file that holds its member. */
  | { type: 'unpack' }
  /** The task waits until it may use this much memory in all. */
  | { type: 'need'; bytes: number };

const LAST_REPORTS = ['read', 'sampled', 'rechecked', 'returned', 'failed'] as const;

export const endsTask = (message: Message): message is Report & { type: (typeof LAST_REPORTS)[number] } =>
  LAST_REPORTS.some((type) => type === message.type);

export type ToWorker =
  | { task: number; order: Order }
  /** A shared target for the worker to hold, or without `target` to forget. */
  | { targetId: number; target?: Target }
  | 'ping';

export interface FromWorker {
  task: number;
  message: Message;
  traffic: Traffic;
}
