/** The folders that AWS's services write their logs to: AWSLogs/[ORGANIZATION/]ACCOUNT/SERVICE/REGION/YYYY/MM/DD/. */
import { isFolderKey } from '../../../store/keys.js';
import { isFull } from './cursor.js';
import { type FolderField, type FolderPattern, parsePattern } from './pattern.js';
import { ifVisible } from './visible.js';
import { selected, type Walk } from './walk.js';

const ABOVE_ACCOUNTS = /(?:^|\/)AWSLogs\/(?:o-[a-z\d]+\/)?$/;
const ACCOUNT = /^((?:.*?\/)??AWSLogs\/(?:o-[a-z\d]+\/)?)((aws-account-id=)?\d{12}\/)/s;
/** So many folders beside one another are each looked into, for an AWSLogs/ of its own. */
const MOST_PREFIXES = 16;

/** A pattern, and the folder below which it applies. */
export interface Anchor {
  base: string;
  pattern: FolderPattern;
}

const plainPattern = (service: string): FolderPattern => parsePattern(`{account}/${service}/{region}/{day:YYYY/MM/DD}`);

export class AwsLogs {
  readonly #plain: FolderPattern;
  /** Flow logs can be written with these names instead. */
  readonly hive: FolderPattern;

  constructor(readonly service: string) {
    this.#plain = plainPattern(service);
    this.hive = parsePattern(
      `aws-account-id={account}/aws-service=${service}/aws-region={region}/{day:year=YYYY/month=MM/day=DD}`,
    );
  }

  get fields(): FolderField[] {
    return this.#plain.fields;
  }

  /** For a key in an account's folder: the service's folder there, which need not hold the key. */
  #homeOf(key: string): (Anchor & { account: string; folder: string }) | undefined {
    const [account, base, , isHive] = ACCOUNT.exec(key) ?? [];
    if (account === undefined || base === undefined) return undefined;
    const folder = `${account}${isHive ? 'aws-service=' : ''}${this.service}/`;
    return { base, pattern: isHive ? this.hive : this.#plain, account, folder };
  }

  /** `undefined` if the key is not in the service's folder, or in one of its kind, such as CloudTrail-Insight/. */
  anchorOf(key: string): Anchor | undefined {
    const home = this.#homeOf(key);
    if (!home || key.startsWith(home.folder)) return home;
    const [, service = ''] = /^(\w+-\w+)\//.exec(key.slice(home.account.length)) ?? [];
    return service.startsWith(`${this.service}-`) ? { base: home.base, pattern: plainPattern(service) } : undefined;
  }

  /** Whether a file below the prefix is a log. Another service's folder counts only if the prefix leads into it. */
  isLog(key: string, prefix: string): boolean {
    const home = this.#homeOf(key);
    return !home || key.startsWith(home.folder) || prefix.includes('/', home.account.length);
  }

  /** The folders right below one that the globs lead into. `undefined` if files lie there too, or if it is long. */
  async #foldersIn({ store, bucket, globs, signal }: Walk, folder: string): Promise<string[] | undefined> {
    const found: string[] = [];
    for await (const page of store.list({ bucket, key: folder }, { shallow: true, signal })) {
      if ((await selected(page, globs, signal)).length > 0) return undefined;
      if (isFull(page) && !ABOVE_ACCOUNTS.test(folder)) return undefined;
      found.push(...page.folders.filter((each) => globs.some((glob) => glob.mayMatchBelow(each))));
    }
    return found;
  }

  /** A bucket often has several prefixes, each with its own AWSLogs/. Those are found if `isPath`. */
  async #prefixesBelow(walk: Walk, folder: string, isPath = false): Promise<string[]> {
    const folders = (await ifVisible(this.#foldersIn(walk, folder))) ?? [];
    const looksDeeper = isPath && folders.length <= MOST_PREFIXES;
    const found: string[] = [];
    for (const each of folders) {
      const home = this.#homeOf(each);
      if (!home && (looksDeeper || ABOVE_ACCOUNTS.test(each))) found.push(...(await this.#prefixesBelow(walk, each)));
      else found.push(home?.folder ?? each);
    }
    return found.some((each) => this.#homeOf(each)) ? found : [folder];
  }

  /** Prefixes, in order, that hold all the logs below this one. Where AWS's folders are not found, it is the only one. */
  async prefixesIn(walk: Walk, prefix: string): Promise<string[]> {
    const home = this.#homeOf(prefix);
    if (home) return [home.folder.startsWith(prefix) ? home.folder : prefix];
    return isFolderKey(prefix) ? this.#prefixesBelow(walk, prefix, true) : [prefix];
  }
}
