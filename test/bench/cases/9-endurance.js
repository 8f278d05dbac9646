import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { metricsOf } from '../../support/metrics.js';

export default async function (bench) {
  writeFileSync(join(bench.folder, 'mixed.csv'), 'a,b\n1,x\ny,2\n');
  const sidecar = await bench.sidecarOn(bench.endpoints.fast);
  const sessions = await Promise.all([1, 2, 3].map(() => bench.sessionOn(sidecar)));
  const queries = [
    "'s3://mybucket/mixed.csv'",
    "'s3://mybucket/mixed.csv', columns => 'a int'",
    "'s3://mybucket/none.csv'",
  ];

  /** The least that the sidecar held while it ran these, which leaves out garbage not yet collected. */
  async function floorOver(count) {
    let least = Number.POSITIVE_INFINITY;
    for (let done = 0; done < count; done += sessions.length) {
      await Promise.allSettled(
        sessions.map((session, index) => session.query(`SELECT * FROM s3file.csv_load(${queries[index]})`)),
      );
      if (done % 60 === 0)
        least = Math.min(least, (await metricsOf(sidecar))('process_resident_memory_bytes') / 2 ** 20);
    }
    return least;
  }
  await floorOver(3000);
  bench.note("the sidecar's memory after 3,000 small queries, two in three failing", await floorOver(1500), 'MB');
  await floorOver(8500);
  bench.note('the same, 10,000 queries later', await floorOver(1500), 'MB');
  await sidecar.stop();
}
