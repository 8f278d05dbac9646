import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { memory } from '../engine/budget.js';
import type { Engine } from '../engine/engine.js';
import type { Activity, Running } from './activity.js';

export interface Metrics {
  registry: Registry;
  /** `outcome` is `ok`, `cancelled` or a SQLSTATE. */
  record(request: Running, outcome: string): void;
}

export function createMetrics(engine: Engine, activity: Activity): Metrics {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 200 });
  const gauge = (name: string, help: string, read: () => number): Gauge =>
    new Gauge({
      name,
      help,
      registers,
      collect() {
        this.set(read());
      },
    });
  gauge('s3file_requests_running', 'Requests under way', () => activity.size);
  gauge('s3file_tasks_running', 'Ranges and samples being read by worker threads', () => engine.pool.taskCount);
  gauge('s3file_batches_held', 'Batches of rows waiting in shared memory', () => engine.pool.arena.slotsTaken);
  gauge('s3file_read_ahead_bytes', 'Memory reserved for reading ahead', () => engine.reserved);
  gauge('s3file_memory_bytes', 'Memory that work holds from the budget, reading ahead included', () => memory.used);
  gauge('s3file_memory_waiters', 'Work that queries need and that waits for memory', () => memory.starved.length);
  gauge('s3file_threads_stuck', 'Worker threads that have not answered for seconds', () => engine.pool.stuckCount);
  const replaced = new Counter({
    name: 's3file_threads_replaced_total',
    help: 'Worker threads that were ended because they did not yield',
    registers,
  });
  engine.pool.on('replaced', () => replaced.inc());

  const requests = new Counter({
    name: 's3file_requests_total',
    help: 'Finished requests',
    labelNames: ['route', 'outcome'],
    registers,
  });
  const seconds = new Histogram({
    name: 's3file_request_seconds',
    help: 'How long requests took',
    labelNames: ['route'],
    buckets: [0.01, 0.1, 1, 10, 100, 1000],
    registers,
  });
  const rows = new Counter({ name: 's3file_rows_total', help: 'Rows read or written', registers });
  const bytes = new Counter({
    name: 's3file_store_bytes_total',
    help: 'Bytes that scans fetched and exports uploaded',
    registers,
  });
  const retries = new Counter({
    name: 's3file_store_retries_total',
    help: 'Ranges that were asked for again',
    registers,
  });
  return {
    registry,
    record({ route, started, stats }, outcome) {
      requests.inc({ route, outcome });
      seconds.observe({ route }, (Date.now() - started.getTime()) / 1000);
      rows.inc(stats.rows);
      bytes.inc(stats.bytes);
      retries.inc(stats.retries);
    },
  };
}
