import type { StoreSource } from '../declaration.js';
import { lakeArguments } from '../lake/arguments.js';

export const delta: StoreSource = {
  name: 'delta',
  label: 'a Delta Lake table',
  since: '0.2.0',
  reads: 'store',
  options: {},
  arguments: lakeArguments('version'),
  marker: { folder: '_delta_log/', proof: /^./ },
  load: async () => (await import('./index.js')).deltaSource,
};
