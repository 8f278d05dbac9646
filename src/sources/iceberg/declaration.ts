import type { StoreSource } from '../declaration.js';
import { lakeArguments } from '../lake/arguments.js';

export const iceberg: StoreSource = {
  name: 'iceberg',
  label: 'an Iceberg table',
  since: '0.2.0',
  reads: 'store',
  options: {},
  arguments: lakeArguments('snapshot_id'),
  marker: {
    folder: 'metadata/',
    proof:
      /^(v?\d+(-[\da-f-]+)?(\.gz)?\.metadata\.json(\.gz)?|version-hint\.text|snap-\d[^/]*\.avro|[\da-f-]{36}-m\d+\.avro)$/,
    // Other tools keep such files too, as in report.pdf.metadata.json.
    file: /^[^*?]*\/(metadata\/[^/*?]*|v?\d+(-[\da-f-]+)?(\.gz)?)\.metadata\.json(\.gz)?$/,
  },
  load: async () => (await import('./index.js')).icebergSource,
};
