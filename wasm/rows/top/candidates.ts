/**
 * The rows that may be among a top-N's first. A candidate has copies of its sort keys. If it is still a candidate at its
 * batch's end, it also holds its encoded row until the read ends, so that a row which later ones beat is never sent.
 */
import { MAX_BATCH_ROWS, ValueType } from '../../../src/rows/abi';
import { PADDING } from '../../bytes';
import { batch } from '../batch';
import { MAX_KEPT_BYTES } from '../doubts';
import { putRow } from '../encode';
import { Node } from '../expression/node';
import { KeptValue } from '../kept';
import { Arena, create, List } from '../memory';
import { output } from '../output';
import { compareIntegers, compareValues, isBytes } from '../scalars';
import { markAside, rowAt } from '../selection';
import { addressIn, lengthIn, slotOf, Vector } from '../vector';

/** Once the keys take this much, no row becomes a candidate. Once the rows do, a candidate's row is sent at once. */
const MAX_KEY_BYTES: usize = 16 * 1024 * 1024;
const MAX_ROW_BYTES: usize = 16 * 1024 * 1024;

const EARLIER_BATCH = -1;

@unmanaged
export class SortKey {
  node: Node;
  descending: bool;
  nullsFirst: bool;
  /** For the selected rows of the batch at hand. */
  values: Vector;

  /** Positive if the value sorts after the kept one. */
  @inline compare(slot: i64, tag: i32, kept: KeptValue): i32 {
    if (tag === 0 || kept.tag === 0) {
      const order = i32(tag === 0) - i32(kept.tag === 0);
      return this.nullsFirst ? -order : order;
    }
    const type = this.node.type;
    const other = kept.slot;
    const order =
      type <= ValueType.Numeric && tag === kept.tag
        ? inline.always(compareIntegers(slot, other))
        : compareValues(type, slot, tag - 1, other, kept.scale);
    return this.descending ? -order : order;
  }
}

/** It starts with a KeptValue for its encoded row, which is NULL unless it holds that. One for each key follows it. */
@unmanaged
export class Candidate extends KeptValue {
  /** Its place among the selected rows of the batch at hand, or EARLIER_BATCH. */
  place: i32;

  @inline key(index: i32): KeptValue {
    const first = changetype<usize>(this) + offsetof<Candidate>();
    return changetype<KeptValue>(first + usize(index) * offsetof<KeptValue>());
  }
}

export namespace sort {
  export let keys = changetype<List<SortKey>>(0);
}

let keyArena = changetype<Arena>(0);
let rowArena = changetype<Arena>(0);
/** Candidates that have been discarded, whose memory is used again. */
let unused = changetype<List<Candidate>>(0);

/** For each selected row, the address of its candidate, or 0. */
const CANDIDATE_OF_ROW = memory.data(4 * MAX_BATCH_ROWS, 16);
const ENCODED_ROW = memory.data(i32(MAX_KEPT_BYTES + PADDING), 16);

export function resetCandidates(): void {
  sort.keys = create<List<SortKey>>();
  keyArena = create<Arena>();
  rowArena = create<Arena>();
  unused = create<List<Candidate>>();
}

/** Positive if the first sorts after the second. */
export function compareCandidates(a: Candidate, b: Candidate): i32 {
  let order = 0;
  for (let i = 0; order === 0 && i < sort.keys.length; i++) {
    const own = a.key(i);
    order = sort.keys.at(i).compare(own.slot, own.tag, b.key(i));
  }
  return order;
}

/** Positive if the selected row sorts after the candidate. */
export function compareRow(place: usize, candidate: Candidate): i32 {
  let order = 0;
  for (let i = 0; order === 0 && i < sort.keys.length; i++) {
    const key = sort.keys.at(i);
    order = key.compare(key.values.slotAt(place), key.values.tagAt(place), candidate.key(i));
  }
  return order;
}

export function hasRoomForKeys(): bool {
  return keyArena.used <= MAX_KEY_BYTES;
}

/** Comes before the first candidate of a batch. */
export function beginCandidates(): void {
  memory.fill(CANDIDATE_OF_ROW, 0, usize(batch.selected) << 2);
}

function emptyCandidate(): Candidate {
  if (unused.length > 0) return unused.pop();
  const bytes = offsetof<Candidate>() + usize(sort.keys.length) * offsetof<KeptValue>();
  const at = keyArena.allocate(bytes);
  memory.fill(at, 0, bytes);
  return changetype<Candidate>(at);
}

export function newCandidate(place: usize): Candidate {
  const candidate = emptyCandidate();
  candidate.place = i32(place);
  store<Candidate>(CANDIDATE_OF_ROW + (place << 2), candidate);
  for (let i = 0; i < sort.keys.length; i++) {
    const values = sort.keys.at(i).values;
    const kept = candidate.key(i);
    if (isBytes(values.type)) kept.keepBytes(values.slotAt(place), keyArena);
    else kept.slot = values.slotAt(place);
    kept.tag = values.tagAt(place);
  }
  return candidate;
}

/** Its row will not be sent, unless it has been already. */
export function discard(candidate: Candidate): void {
  if (candidate.place !== EARLIER_BATCH) store<usize>(CANDIDATE_OF_ROW + (usize(candidate.place) << 2), 0);
  candidate.tag = 0;
  unused.push(candidate);
}

/** Gives the batch's remaining candidates their rows. A row for which there is no room is set aside, to be sent now. */
export function holdRows(): void {
  for (let place = 0; place < batch.selected; place++) {
    const candidate = load<Candidate | null>(CANDIDATE_OF_ROW + (usize(place) << 2));
    if (!candidate) continue;
    candidate.place = EARLIER_BATCH;
    const row = rowAt(batch.selection, place);
    const room = rowArena.used <= MAX_ROW_BYTES ? MAX_KEPT_BYTES : min(candidate.capacity, MAX_KEPT_BYTES);
    const end = putRow(ENCODED_ROW, ENCODED_ROW + room, row);
    if (end === 0) markAside(row);
    else candidate.keepBytes(slotOf(ENCODED_ROW, end - ENCODED_ROW), rowArena);
  }
}

/** Moves the rows that the candidates hold to the output, until that is full. Returns whether none is left. */
export function writeRowsOf(candidates: List<Candidate>): bool {
  while (candidates.length > 0 && output.at + MAX_KEPT_BYTES <= output.full) {
    const candidate = candidates.pop();
    if (candidate.tag === 0) continue;
    memory.copy(output.at, addressIn(candidate.slot), lengthIn(candidate.slot));
    output.at += lengthIn(candidate.slot);
    output.rows++;
  }
  return candidates.length === 0;
}
