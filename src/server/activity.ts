/** The requests under way, for the progress view, the metrics and a clean shutdown. */
import { z } from 'zod';
import type { Stats } from '../engine/events.js';

/** Who asks, as the extension says. */
export const caller = z.object({ cluster: z.string(), pid: z.number(), role: z.string() });
export type Caller = z.infer<typeof caller>;

export interface Running {
  route: string;
  path?: string;
  caller?: Caller;
  started: Date;
  stats: Stats;
  abort: AbortController;
}

export type Activity = Set<Running>;

/** The rows of s3file.progress. Several servers may share a sidecar, and each sees only its own. */
export function progressRows(activity: Activity, asker: Caller, allRoles: boolean): string[][] {
  return [...activity].flatMap(({ route, path, caller: owner, started, stats }) => {
    const visible = owner?.cluster === asker.cluster && (allRoles || owner.role === asker.role);
    if (!visible || path === undefined || !['scan', 'unload', 'ingest/scan'].includes(route)) return [];
    return [
      [owner.pid, owner.role, path, stats.bytesDone, stats.bytesTotal, stats.rows, started.toISOString()].map(String),
    ];
  });
}
