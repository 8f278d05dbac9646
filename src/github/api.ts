import { setTimeout as sleep } from 'node:timers/promises';
import { Octokit } from '@octokit/core';
import { RequestError } from '@octokit/request-error';
import { z } from 'zod';
import { quoted, S3FileError, SQLSTATE } from '../errors.js';
import { ATTEMPTS, backOff } from '../store/failures.js';
import { VERSION } from '../version.js';
import { type Pause, quotaPause, RateLimitError, refusalPause, serverTime } from './limits.js';

const TIMEOUT_MS = 60_000;
/** GitHub's answers for what has been deleted or has expired, and for the commits of an empty repository. */
const GONE = [404, 409, 410];

export interface ApiSettings {
  apiUrl: string;
  repository: string;
  token?: string;
  /** The longest that one request may wait for the rate limits, in seconds. */
  maxWait: number;
  signal: AbortSignal;
  beforeRequest(): Promise<void>;
  beforePause(pause: Pause): Promise<void>;
}

export type Query = Record<string, string | number | undefined>;

export interface Page<T> {
  data: T;
  url: string;
  next?: string;
}

/** A time in an answer. It stays text, for `rowOf`; `secondsOf` reads it. */
export const timestamp = z.iso.datetime({ offset: true });
export const secondsOf = (time: string): number => Math.floor(Date.parse(time) / 1000);
export const timestampOf = (seconds: number): string => new Date(seconds * 1000).toISOString().replace('.000', '');

class GoneError extends S3FileError {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(SQLSTATE.undefinedFile, message, {
      hint: "Check the repository's name, and that GITHUB_TOKEN may read it: GitHub hides private ones this way.",
    });
  }
}

/** GitHub's own failure, which retries did not cure. */
export class ServerError extends S3FileError {}

/** For a record that was listed a moment ago, and may have been deleted since. */
export async function unlessGone<T>(request: Promise<T>, statuses = GONE): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (error instanceof GoneError && statuses.includes(error.status)) return undefined;
    throw error;
  }
}

/** One repository's REST API. Requests go one at a time, which is how GitHub asks clients to avoid its limits. */
export class Api {
  requests = 0;
  /** The requests that succeeded. */
  answers = 0;
  /** GitHub's time at its latest answer, in seconds. */
  now = Date.now() / 1000;
  readonly #settings: ApiSettings;
  readonly #octokit: Octokit;
  #pause: Pause | undefined;

  constructor(settings: ApiSettings) {
    this.#settings = settings;
    this.#octokit = new Octokit({ auth: settings.token, userAgent: `s3file/${VERSION}` });
  }

  url(path: string, query: Query = {}, repository = this.#settings.repository): string {
    const url = new URL(`${this.#settings.apiUrl}/repos/${repository}${path}`);
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(name, String(value));
    }
    return url.href;
  }

  /** The URL of a list, with the largest pages that GitHub gives. */
  listUrl(path: string, query: Query = {}): string {
    return this.url(path, { ...query, per_page: 100 });
  }

  async *pages<T>(first: string, shape: z.ZodType<T>): AsyncGenerator<Page<T>> {
    for (let url: string | undefined = first; url; ) {
      const page: Page<T> = await this.get(url, shape);
      yield page;
      url = page.next;
    }
  }

  async all<T>(first: string, shape: z.ZodType<T[]>): Promise<T[]> {
    const items: T[] = [];
    for await (const { data } of this.pages(first, shape)) items.push(...data);
    return items;
  }

  /**
   * For a list that changes while it is read. When an item leaves a page already read, the first item of
   * the next page slides onto that one and would be missed. So each page comes with its predecessor, read again.
   */
  async *shiftingPages<T>(first: string, shape: z.ZodType<T[]>): AsyncGenerator<Page<T[]>> {
    let previous: string | undefined;
    for await (const page of this.pages(first, shape)) {
      const again = previous ? (await this.get(previous, shape)).data : [];
      yield { ...page, data: [...again, ...page.data] };
      previous = page.url;
    }
  }

  async get<T>(url: string, shape: z.ZodType<T>): Promise<Page<T>> {
    const { maxWait, signal, beforeRequest, beforePause } = this.#settings;
    for (let failures = 0, refusals = 0, waited = 0; ; ) {
      if (this.#pause) {
        waited += this.#pause.seconds;
        if (waited > maxWait) throw new RateLimitError(this.#pause);
        await beforePause(this.#pause);
        await sleep(this.#pause.seconds * 1000, undefined, { signal });
      }
      await beforeRequest();
      try {
        return await this.#request(url, shape);
      } catch (error) {
        signal.throwIfAborted();
        if (!(error instanceof RequestError)) throw error;
        this.#pause = refusalPause(error, refusals);
        if (this.#pause) refusals++;
        else if (error.status >= 500 && ++failures < ATTEMPTS) await backOff(failures, signal);
        else throw this.#explain(error, url);
      }
    }
  }

  async #request<T>(url: string, shape: z.ZodType<T>): Promise<Page<T>> {
    this.#settings.signal.throwIfAborted();
    this.requests++;
    const { data, headers } = await this.#octokit.request(`GET ${url}`, {
      headers: { 'x-github-api-version': '2022-11-28' },
      request: { fetch: fetchWhole, signal: this.#settings.signal },
    });
    this.now = serverTime(headers);
    this.#pause = quotaPause(headers);
    const parsed = shape.safeParse(data);
    if (!parsed.success) {
      throw new S3FileError(SQLSTATE.protocolViolation, `the answer to ${url} is not what GitHub documents`, {
        detail: z.prettifyError(new z.ZodError(parsed.error.issues.slice(0, 1))),
        hint: 'Check --api-url.',
      });
    }
    this.answers++;
    const next = /<([^<>]+)>;\s*rel="next"/.exec(headers.link ?? '')?.[1];
    // The token goes with every request, so it must not follow a link to another host.
    if (next && new URL(next).origin !== new URL(url).origin) {
      throw new S3FileError(SQLSTATE.protocolViolation, `the next page of ${url} is on another host`, {
        hint: 'Give --api-url the address that the server uses for itself.',
      });
    }
    return { data: parsed.data, url, next };
  }

  #explain({ status, message, response }: RequestError, url: string): S3FileError {
    const { token } = this.#settings;
    const detail = `The cause given was ${quoted(token ? message.replaceAll(token, '…') : message, 200)}.`;
    const error = (sqlstate: string, text: string, hint?: string): S3FileError =>
      new S3FileError(sqlstate, text, { detail, hint });

    if (!response) return error(SQLSTATE.ioError, `could not reach ${url}`, 'Check --api-url and the network.');
    const answered = `GitHub answered ${status} to ${url}`;
    if (GONE.includes(status)) return new GoneError(status, answered);
    if (status === 401) return error(SQLSTATE.invalidAuthorization, answered, 'Check GITHUB_TOKEN.');
    if (status === 403) {
      const hint = 'GITHUB_TOKEN needs read access to actions, checks, contents, issues and pull requests.';
      return error(SQLSTATE.insufficientPrivilege, answered, hint);
    }
    return new ServerError(SQLSTATE.ioError, answered, { detail, hint: 'The next sync will try again.' });
  }
}

/** Octokit has no timeout, and takes a body that was cut short for an empty one. Here both fail, and are retried. */
async function fetchWhole(url: string, init: RequestInit): Promise<Response> {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(new Error('no answer in time')), TIMEOUT_MS);
  try {
    const signal = AbortSignal.any(init.signal ? [timeout.signal, init.signal] : [timeout.signal]);
    const response = await fetch(url, { ...init, signal });
    return new Response(response.body && (await response.arrayBuffer()), response);
  } finally {
    clearTimeout(timer);
  }
}
