/**
 * Puts their members in the place of the bundles in an input. To all the code above the listing, a member is then a
 * file whose key is the bundle's key, a slash and the member's name.
 */
import pLimit from 'p-limit';
import type { Context } from '../../../engine/events.js';
import { quoted, reportOf, S3FileError, SQLSTATE } from '../../../errors.js';
import { type Member, plainName, withoutMacFolder } from '../../../formats/bundle/member.js';
import { isBundleName, isTextName } from '../../../formats/bundle/names.js';
import { COMPRESSED_EXTENSION, formatByExtension } from '../../../formats/index.js';
import { wrongFormat } from '../../../formats/sniff.js';
import { LIMITS, MB } from '../../../limits.js';
import { folderOf } from '../../../store/keys.js';
import { compareKeys, pathOf } from '../../../store/location.js';
import type { Store } from '../../../store/store.js';
import type { FolderTest } from '../listing/cursor.js';
import { foldersOf } from '../listing/folders.js';
import { folderGlob, type Glob, parseGlob } from '../listing/glob.js';
import { firstFiles, type Input, type InputFile, type InputOptions, inputOf } from '../listing/input.js';
import { Copies } from './copies.js';
import { type Directory, directoryOf } from './directory.js';
import { filesOf } from './members.js';

/**
 * A listing opens bundles until it has reached one of these, and then gives their members. The tars of a later step
 * may be as large as all those before them, so that a long scan unpacks several at once.
 */
const STEP = { bundles: 32, tarBytes: 64 * MB, members: 10_000 };
/** Few are opened until one has proved small, since each may have a long list of members. */
const BUNDLES_AT_ONCE = { first: 2, later: 8 };
const NAMES_SHOWN = 10;

/** Listing a zip reads only its directory, whereas listing a tar may read all of it. */
const tarBytesOf = (bundles: InputFile[]): number =>
  bundles.reduce((sum, { key, size }) => sum + (/\.zip$/i.test(key) ? 0 : size), 0);

/** A zip whose one file can be streamed is that file, compressed, and keeps its own path. This gives the file's name. */
function compressedFileIn(directory: Directory): string | undefined {
  if (directory.kind !== 'zip') return undefined;
  const [only, another] = withoutMacFolder(directory.members);
  if (!only || another || !isTextName(only.name) || COMPRESSED_EXTENSION.test(only.name)) return undefined;
  return only.name;
}

class Opener {
  readonly #globs: Glob[];
  /** The first bundle that was opened, for an error to show what could have been chosen. */
  example?: { path: string; members: Member[] };

  constructor(
    readonly store: Store,
    readonly stored: Input,
    readonly options: InputOptions,
    readonly context: Context,
  ) {
    const pattern = plainName(options.member ?? '');
    this.#globs = pattern === '' ? [folderGlob('')] : parseGlob(pattern);
  }

  /** In a folder, names such as data.csv.zip are taken at their word, which saves a request for each. */
  mayBeBundle = ({ key, schema }: InputFile): boolean => {
    const { member, compression, opensAll } = this.options;
    // A report's manifest describes the file itself.
    if (schema !== undefined) return false;
    if (member !== undefined) return true;
    if (compression?.toLowerCase() === 'none') return false;
    if (opensAll) return true;
    return isBundleName(key) && !(this.stored.many && formatByExtension(key) && isTextName(key));
  };

  /** As with a path, a name that has a glob's characters is taken as it is if there is such a file or folder. */
  #globsFor(members: Member[]): Glob[] {
    const exact = plainName(this.options.member ?? '');
    if (exact === '') return this.#globs;
    if (exact.endsWith('/') && members.some(({ name }) => name.startsWith(exact))) return [folderGlob(exact)];
    if (!members.some(({ name }) => name === exact)) return this.#globs;
    return [{ ...folderGlob(''), selects: (name) => name === exact }];
  }

  async #filesIn(file: InputFile): Promise<InputFile[]> {
    const { member, version_id, manifest } = this.options;
    const directory = await directoryOf(this.store, file, version_id !== undefined && !manifest, this.context);
    if (member === undefined) {
      const only = compressedFileIn(directory);
      // Among other bundles, it must give the columns of its folders as they do, or those would be NULL in its rows.
      const givesColumns = this.stored.many && foldersOf(only ?? '').size > 0;
      if (only !== undefined && !givesColumns) return [{ ...file, onlyMember: only }];
      if (!('members' in directory)) return [file];
    }
    if (directory.kind === 'document') throw wrongFormat(pathOf(file), directory.format);
    if (directory.kind === 'other') {
      throw new S3FileError(SQLSTATE.badFileFormat, `${pathOf(file)} is not a zip or a tar, so it has no members`, {
        hint: this.stored.many ? 'Leave it out with a glob in the path.' : 'Read it without member.',
      });
    }
    this.example ??= { path: pathOf(file), members: directory.members };
    return filesOf(this.store, file, directory.members, this.#globsFor(directory.members), this.context.signal);
  }

  /** One of many that cannot be opened fails only when its turn comes, since a filter on its folders may yet skip it. */
  async #open(file: InputFile): Promise<InputFile[]> {
    try {
      return this.mayBeBundle(file) ? await this.#filesIn(file) : [file];
    } catch (error) {
      const canWait = error instanceof S3FileError && error.sqlstate !== SQLSTATE.serializationFailure;
      if (!canWait || !this.stored.many) throw error;
      return [{ ...file, failure: reportOf(error) }];
    }
  }

  /** What the first of the files stand for, as far as one step goes. */
  async #step(files: InputFile[], mostTarBytes: number): Promise<InputFile[][]> {
    const limit = pLimit(BUNDLES_AT_ONCE.first);
    const spent = { bundles: 0, tarBytes: 0, members: 0 };
    const open = async (file: InputFile): Promise<InputFile[] | undefined> => {
      if (spent.bundles >= STEP.bundles || spent.tarBytes >= mostTarBytes || spent.members >= STEP.members) return;
      if (!this.mayBeBundle(file)) return [file];
      spent.bundles++;
      spent.tarBytes += tarBytesOf([file]);
      const members = await this.#open(file);
      spent.members += members.length;
      limit.concurrency = BUNDLES_AT_ONCE.later;
      return members;
    };
    const opened = await limit.map(files, open).finally(() => limit.clearQueue());
    return opened.filter((each) => each !== undefined);
  }

  /** For a few files. */
  async openAll(files: InputFile[]): Promise<InputFile[]> {
    return (await Promise.all(files.map((file) => this.#open(file)))).flat();
  }

  /** A listing with no bundles remembers nothing, so the pages before its first bundle's are listed again. */
  async #copiesUpTo(last: InputFile | undefined, wanted?: FolderTest): Promise<Copies> {
    const copies = new Copies(this.context.signal);
    if (!last) return copies;
    for await (const page of this.stored.pages(wanted)) {
      await copies.addPage(page.filter(({ key }) => compareKeys(key, last.key) <= 0));
      if (page.some(({ key }) => compareKeys(key, last.key) >= 0)) break;
    }
    return copies;
  }

  async *pages(wanted?: FolderTest): AsyncGenerator<InputFile[]> {
    const isWanted = (file: InputFile): boolean => !this.mayBeBundle(file) || (wanted?.(folderOf(file.key)) ?? true);
    let tarBytes = STEP.tarBytes;
    let copies: Copies | undefined;
    let passed: InputFile | undefined;
    for await (const page of this.stored.pages(wanted)) {
      const hasBundles = page.some(this.mayBeBundle);
      if (hasBundles && !this.stored.manifest) copies ??= await this.#copiesUpTo(passed, wanted);
      await copies?.addPage(page);
      passed = page.at(-1) ?? passed;
      if (!hasBundles) {
        yield page;
        continue;
      }
      // The test may narrow between two steps, once the scan has told its filter.
      for (let left = page.filter(isWanted); left.length > 0; ) {
        const opened = await this.#step(left, tarBytes);
        tarBytes += tarBytesOf(left.slice(0, opened.length).filter(this.mayBeBundle));
        const files = opened.flat();
        await copies?.addMembers(files);
        yield* inputOf(files, true).pages();
        left = left.slice(opened.length).filter(isWanted);
      }
    }
  }

  async last(): Promise<InputFile[]> {
    const files = this.stored.complete ? this.stored.files : ((await this.stored.last?.()) ?? []);
    return this.openAll(files.some(this.mayBeBundle) ? files.slice(-1) : files);
  }

  noMatch(path: string): S3FileError {
    const { member } = this.options;
    const { path: first, members = [] } = this.example ?? {};
    const names = members.slice(0, NAMES_SHOWN).map(({ name }) => quoted(name));
    const message = member === undefined ? `${path} holds no file` : `no member of ${path} matches ${quoted(member)}`;
    return new S3FileError(SQLSTATE.undefinedFile, message, {
      detail:
        names.length > 0
          ? `${first} holds ${names.join(', ')}${members.length > NAMES_SHOWN ? ' and more' : ''}.`
          : undefined,
      hint: "'*' stays within a folder, and '**/' crosses folders. To get no rows instead, pass allow_empty => true and list the columns.",
    });
  }
}

/** `stored` is what the path stands for in the store. */
export async function withMembers(
  store: Store,
  path: string,
  stored: Input,
  options: InputOptions,
  context: Context,
): Promise<Input> {
  const opener = new Opener(store, stored, options, context);
  const bundles = stored.files.filter(opener.mayBeBundle);
  if (bundles.length === 0 && stored.complete) return stored;
  const { manifest, samples } = stored;
  const lister = {
    manifest,
    pages: (wanted?: FolderTest) => opener.pages(wanted),
    last: () => opener.last(),
    samples: samples && (async () => opener.openAll(await samples())),
  };
  if (bundles.length === 0) return { ...stored, ...lister, stored };
  // With named folders, nothing more is to be listed until the filter is known.
  const first = samples ? await opener.openAll(stored.files.slice(0, 1)) : [];
  if (first.length > 0) return { ...stored, ...lister, files: first, stored };
  // Of many bundles only the first are opened now, since a filter may rule the others out by their folders.
  const areFew = stored.complete && bundles.length <= STEP.bundles && tarBytesOf(bundles.slice(0, -1)) < STEP.tarBytes;
  const input = await firstFiles(lister, areFew ? LIMITS.members + 1 : 1);
  if (input.files.length === 0 && !options.allow_empty) throw opener.noMatch(path);
  return { ...input, many: stored.many || opener.example !== undefined, manifest, stored };
}
