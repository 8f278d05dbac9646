// A format and two sources that the product does not have. A process that imports this file has them in its registries,
// as if a later release had added them.
import { table } from '../../dist/engine/events.js';
import { badArgument } from '../../dist/errors.js';
import { FILE_ARGUMENTS } from '../../dist/formats/declaration.js';
import { FORMATS } from '../../dist/formats/index.js';
import { RELEASES, setting, text } from '../../dist/options.js';
import { encodeTexts, instantiateOperators } from '../../dist/rows/builder.js';
import { Operators } from '../../dist/rows/operators.js';
import { filesRequest } from '../../dist/sources/files/file-set.js';
import { scanFiles } from '../../dist/sources/files/index.js';
import { resolveInput } from '../../dist/sources/files/listing/input.js';
import { SOURCES } from '../../dist/sources/index.js';
import { remoteRequest } from '../../dist/sources/remote.js';
import { Store } from '../../dist/store/store.js';

export const RELEASE = '99.0.0';
RELEASES.push(RELEASE);

// ---- A format: after its signature, each line is a key and a value ----

const SIGNATURE = 'PAIRS\n';
const FIELDS = ['key', 'value'];

const pairsReader = {
  unit: 'row',
  hasHeader: true,
  samplesValues: () => false,
  sample: async () => ({ fields: FIELDS.map((source) => ({ source, kinds: [] })), detected: {}, rows: 2 }),
  typeOf: () => 'text',
  async open(object, target, _, sink) {
    const text = String(await object.slice(SIGNATURE.length, object.size));
    const rows = text
      .trim()
      .split('\n')
      .map((line) => line.split(target.options.joiner));
    const operators = new Operators(instantiateOperators(), target);
    for (const [column, { name }] of target.columns.entries()) {
      operators.clearVector(column);
      for (const [row, values] of rows.entries()) operators.setValue(column, row, values[FIELDS.indexOf(name)]);
    }
    operators.open(rows.length, 0);
    operators.consume();
    await operators.finish(sink);
    return { records: rows.length, lines: rows.length };
  },
};

FORMATS.push({
  name: 'pairs',
  label: 'a file of pairs',
  extensions: ['pairs'],
  hasSignature: (bytes) => bytes.toString('latin1').startsWith(SIGNATURE),
  ownSettings: { joiner: setting('text', text.refine((value) => value !== '', 'must not be empty').default('=')) },
  arguments: { [RELEASE]: ['joiner', ...FILE_ARGUMENTS] },
  load: async () => pairsReader,
});

// ---- A source with servers of its own: it counts, in steps that the server sets, and never ends ----

const NUMBER = { name: 'n', type: 'bigint', match: 'n' };

const counter = {
  open(body) {
    const { server, table: foreign, call } = remoteRequest.parse(body);
    const start = Number((foreign ?? call).options.start);
    if (server.mapping.token !== 'sesame') throw badArgument('the token is wrong');
    return {
      columns: async () => ({ columns: [NUMBER] }),
      estimate: async () => ({ rows: 4321 }),
      plan: async () => ({
        handled: [],
        explain: [{ label: 'Step', text: JSON.stringify(server.options.step) }],
        async *scan() {
          const [header] = table(1, []);
          yield header;
          yield { type: 'file', path: server.name };
          for (let n = start; ; n += server.options.step)
            yield { type: 'rows', batch: encodeTexts([[String(n)]]), line: 0 };
        },
      }),
    };
  },
  tables: async (_, { schema }) => [{ name: 'numbers', options: { start: schema }, columns: [NUMBER] }],
  validate({ table: { options } }) {
    if (options.start === '13') throw badArgument('start must not be 13');
  },
};

SOURCES.push({
  name: 'counter',
  label: 'a count',
  since: RELEASE,
  reads: 'server',
  credential: 'token',
  loaderArgument: 'start',
  options: {
    server: [{ name: 'step', type: 'integer', required: true, checks: [{ min: 1, max: 9, rule: 'must be a digit' }] }],
    mapping: [{ name: 'token' }],
    table: [{ name: 'start', type: 'integer', required: true }],
  },
  load: async () => counter,
});

// ---- A source over the scan of files: it reads only the newest versions in a folder ----

const newest = {
  open: (body, context) => ({
    columns: async () => ({ columns: [NUMBER] }),
    async plan(query) {
      const { store, path, options } = filesRequest.parse(body);
      const { files } = await resolveInput(Store.open(store), path, {}, context.signal);
      return {
        handled: ['filter', 'limit'].filter((part) => part in query),
        explain: [{ label: 'Branch', text: body.store.branch }],
        scan: () => scanFiles({ store, path, format: 'csv' }, files.slice(-(options.versions ?? 1)), query, context),
      };
    },
  }),
};

SOURCES.push({
  name: 'newest',
  label: 'the newest files in a folder',
  since: RELEASE,
  reads: 'store',
  arguments: { versions: 'integer' },
  options: { server: [{ name: 'branch' }] },
  load: async () => newest,
});
