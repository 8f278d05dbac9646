/** The folders that AWS's services write their logs to: AWSLogs/[ORGANIZATION/]ACCOUNT/SERVICE/REGION/YYYY/MM/DD/. */
import type { Location } from '../../../store/location.js';
import type { Store } from '../../../store/store.js';
import { type FolderField, type FolderPattern, parsePattern } from './pattern.js';
import { ifVisible } from './visible.js';

const ROOT = 'AWSLogs/';
const ABOVE_ACCOUNTS = /(?:^|\/)AWSLogs\/(?:o-[a-z\d]+\/)?$/;
const ACCOUNT = /^((?:.*?\/)??AWSLogs\/(?:o-[a-z\d]+\/)?)((aws-account-id=)?\d{12}\/)/s;

/** A pattern, and the folder below which it applies. */
export interface Anchor {
  base: string;
  pattern: FolderPattern;
}

export class AwsLogs {
  readonly #plain: FolderPattern;
  /** Flow logs and CloudFront's logs can be written with these names instead. */
  readonly hive: FolderPattern;

  constructor(readonly service: string) {
    this.#plain = parsePattern(`{account}/${service}/{region}/{day:YYYY/MM/DD}`);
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

  /** `undefined` if the key is not in the service's folder. */
  anchorOf(key: string): Anchor | undefined {
    const home = this.#homeOf(key);
    return home && key.startsWith(home.folder) ? home : undefined;
  }

  /** Whether a file below the prefix is a log. Another service's folder counts only if the prefix leads into it. */
  isLog(key: string, prefix: string): boolean {
    const home = this.#homeOf(key);
    return !home || key.startsWith(home.folder) || prefix.includes('/', home.account.length);
  }

  /** The prefixes that hold the logs below this one, in order. Where AWS's folders are not found, it is the only one. */
  async prefixesIn(store: Store, prefix: Location, signal: AbortSignal): Promise<string[]> {
    const { bucket, key } = prefix;
    const home = this.#homeOf(key);
    if (home) return [home.folder.startsWith(key) ? home.folder : key];
    if (key !== '' && !key.endsWith('/')) return [key];

    const accountsIn = async (folder: string): Promise<string[]> => {
      const found: string[] = [];
      for await (const { folders } of store.list({ bucket, key: folder }, { shallow: true, signal })) {
        for (const each of folders) {
          if (ABOVE_ACCOUNTS.test(each)) found.push(...(await accountsIn(each)));
          else found.push(this.#homeOf(each)?.folder ?? each);
        }
      }
      return found;
    };
    const found = await ifVisible(accountsIn(ABOVE_ACCOUNTS.test(key) ? key : key + ROOT));
    return found?.length ? found : [key];
  }
}
