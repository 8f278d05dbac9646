/** Finds the current metadata file of a table that has no catalog to ask. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { type Location, pathOf, type StoredObject } from '../../store/location.js';
import { ifVisible } from '../files/listing/visible.js';
import type { TableStore } from '../lake/store.js';
import { readMetadata } from './metadata-file.js';

const HINT = 'version-hint.text';
const MAX_HINT_BYTES = 2048;
const ENDINGS = ['.metadata.json', '.gz.metadata.json', '.metadata.json.gz'];
/** Hadoop's tables have `v7.metadata.json`, and a catalog's have `00007-UUID.metadata.json`. */
const NUMBERED = /^(?:v(\d+)|(\d+)(?:-[^/]*?)?)(?:\.gz)?\.metadata\.json(?:\.gz)?$/;
/** What Hadoop writes first, and renames to commit. One that is left over is from a commit that failed. */
const UNCOMMITTED = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\./;
const MOST_NAMED = 4;

const isMetadataFile = (path: string): boolean => ENDINGS.some((ending) => path.endsWith(ending));

export interface Current {
  object: StoredObject;
  notice?: string;
}

interface Candidate {
  object: StoredObject;
  name: string;
  /** Absent if the name has none. */
  version?: bigint;
}

const fileIn = ({ bucket, key }: Location, name: string): Location => ({ bucket, key: key + name });

/** Without permission to list, the store answers for a missing key as for a forbidden one. */
const look = (location: Location, { store, context }: TableStore): Promise<StoredObject | undefined> =>
  ifVisible(store.find(location, context.signal));

async function firstOf(folder: Location, names: string[], store: TableStore): Promise<StoredObject | undefined> {
  for (const name of names) {
    const object = await look(fileIn(folder, name), store);
    if (object) return object;
  }
  return undefined;
}

async function candidatesIn(folder: Location, { store, context }: TableStore): Promise<Candidate[]> {
  const candidates: Candidate[] = [];
  for await (const { objects } of store.list(folder, { shallow: true, signal: context.signal })) {
    for (const object of objects.filter(({ key }) => isMetadataFile(key))) {
      const name = object.key.slice(folder.key.length);
      const [, hadoop, digits = hadoop] = (UNCOMMITTED.test(name) ? null : NUMBERED.exec(name)) ?? [];
      if (!name.startsWith('.')) candidates.push({ object, name, version: digits ? BigInt(digits) : undefined });
    }
  }
  const isHadoops = candidates.some(({ name }) => name.startsWith('v'));
  return isHadoops ? candidates.filter(({ name }) => !UNCOMMITTED.test(name)) : candidates;
}

function ambiguous(folder: Location, rivals: Candidate[], reason: string): S3FileError {
  const names = rivals.slice(0, MOST_NAMED).map(({ name }) => name);
  return new S3FileError(SQLSTATE.objectNotReady, `the current metadata file in ${pathOf(folder)} is ambiguous`, {
    detail: `${reason}: ${names.join(', ')}${rivals.length > MOST_NAMED ? ' and more' : ''}.`,
    hint: 'Give the path of the right *.metadata.json file, or read the table through its catalog.',
  });
}

function onlyOne(folder: Location, candidates: Candidate[], version: bigint | undefined): Candidate | undefined {
  const same = candidates.filter((candidate) => candidate.version === version);
  if (same.length > 1) throw ambiguous(folder, same, 'These have the same version');
  return same[0];
}

/** The hint is a version's number, or a file's name with or without its ending. */
async function followHint(folder: Location, hint: string, store: TableStore): Promise<Current> {
  const isNumber = /^\d+$/.test(hint);
  const stems = isNumber ? [`v${hint}`] : [hint, `v${hint}`];
  const names = isMetadataFile(hint) ? [hint] : stems.flatMap((stem) => ENDINGS.map((ending) => stem + ending));
  const named = await firstOf(folder, names, store);
  if (named && isNumber) {
    // The hint is written after the commit, so a writer that stopped between the two leaves it behind.
    const next = named.key.slice(folder.key.length).replace(hint, String(BigInt(hint) + 1n));
    const isStale = await look(fileIn(folder, next), store);
    const notice = `${pathOf(fileIn(folder, HINT))} names version ${hint}, which is read, although ${next} exists`;
    return { object: named, notice: isStale && notice };
  }
  const numbered = !named && isNumber ? onlyOne(folder, await candidatesIn(folder, store), BigInt(hint)) : undefined;
  const object = named ?? numbered?.object;
  if (object) return { object };
  throw new S3FileError(
    SQLSTATE.undefinedFile,
    `${pathOf(fileIn(folder, HINT))} names the version ${quoted(hint)}, whose metadata file does not exist`,
    { hint: 'Correct the version hint, or give the path of a *.metadata.json file.' },
  );
}

async function readHint(folder: Location, store: TableStore): Promise<string | undefined> {
  const object = await look(fileIn(folder, HINT), store);
  if (!object || object.size > MAX_HINT_BYTES) return undefined;
  const bytes = await store.store.read(object, store.context.signal);
  // It is empty for a moment while Hadoop rewrites it.
  return bytes.toString().trim().split('/').at(-1) || undefined;
}

const modified = ({ object }: Candidate): number => object.lastModified?.getTime() ?? 0;

/** A file that a writer left half written has no time. If it is the one to be read, that fails later. */
async function updatedAt({ object }: Candidate, store: TableStore): Promise<number> {
  try {
    return (await readMetadata(object, store)).updatedMs ?? 0;
  } catch (error) {
    if (error instanceof S3FileError && error.sqlstate === SQLSTATE.badFileFormat) return Number.NaN;
    throw error;
  }
}

/**
 * A table that is dropped and made again in one folder starts its numbers afresh, so the highest may be the old table's.
 * The new table's newest file is then the last one stored, or else the highest of those that share a number.
 */
async function requireLatest(folder: Location, [highest, ...others]: Candidate[], store: TableStore): Promise<void> {
  if (!highest) return;
  const shared = others.find(({ version }, index) => version === others[index + 1]?.version)?.version;
  const storedLast = others.reduce((last, each) => (modified(each) > modified(last) ? each : last), highest);
  const rivals = others.filter((each) => each === storedLast || each.version === shared).slice(0, MOST_NAMED);
  for (const rival of rivals) {
    if ((await updatedAt(rival, store)) > (await updatedAt(highest, store)))
      throw ambiguous(folder, [highest, rival], 'The first has the highest version, but the second was written later');
  }
}

async function newest(folder: Location, store: TableStore): Promise<Current | undefined> {
  const candidates = await candidatesIn(folder, store);
  const unnumbered = candidates.filter(({ version }) => version === undefined);
  if (unnumbered.length > 0 && candidates.length > 1)
    throw ambiguous(folder, unnumbered, 'There is no version hint, and these have no version number');
  candidates.sort((a, b) => Number((b.version ?? 0n) - (a.version ?? 0n)));
  const highest = onlyOne(folder, candidates, candidates[0]?.version);
  if (!highest) return undefined;
  const otherKind = candidates.find(({ name }) => name.startsWith('v') !== highest.name.startsWith('v'));
  if (otherKind) throw ambiguous(folder, [highest, otherKind], 'Writers that count separately have left these');
  await requireLatest(folder, candidates, store);
  return { object: highest.object };
}

async function currentIn(folder: Location, store: TableStore): Promise<Current | undefined> {
  const hint = await readHint(folder, store);
  return hint === undefined ? newest(folder, store) : followHint(folder, hint, store);
}

/** `root` is the table's folder, or else the folder of its metadata files. Its key is empty or ends in a slash. */
export async function findCurrent(root: Location, store: TableStore): Promise<Current> {
  const current = (await currentIn(fileIn(root, 'metadata/'), store)) ?? (await currentIn(root, store));
  if (current) return current;
  throw new S3FileError(SQLSTATE.undefinedFile, `there is no Iceberg table at ${pathOf(root)}`, {
    detail: `${pathOf(root)}metadata/ has no *.metadata.json file.`,
    hint: "Give the table's folder, or the path of a metadata file.",
  });
}
