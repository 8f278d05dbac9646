/** The CSV that AWS writes for a report. Its dialect is fixed, and it has no titles and no totals to detect. */
import { unescape as percentDecoded } from 'node:querystring';
import type { Options } from '../../options.js';
import { csvGrammar } from '../csv/index.js';
import type { CsvLayout } from '../csv/layout.js';
import type { Format } from '../format.js';
import { streamFormat } from '../stream/format.js';
import { type ReportSchema, reportNames } from './schema.js';

const DIALECT = { delimiter: ',', quote: '"', skip_rows: 0, skip_after_header: 0, skip_footer: 0, row_names: false };

function inDialect(options: Options, header: boolean): Options {
  const fixed = { ...DIALECT, header };
  return { ...options, ...fixed, given: [...options.given, ...(Object.keys(fixed) as (keyof typeof fixed)[])] };
}

/** As in a form, a plus sign stands for a space. */
const decodeKey = (key: string): string => percentDecoded(key.replaceAll('+', ' '));

export function reportCsv({ kind, columns }: ReportSchema): Format {
  const declared = columns.map(([name]) => name);
  const isInventory = kind === 'inventory';

  function namesIn({ names }: CsvLayout): string[] {
    if (isInventory) return declared;
    const known = new Set(declared);
    return reportNames(names).map((name, at) => (known.has(names[at] ?? '') ? (names[at] ?? '') : name));
  }

  return streamFormat<CsvLayout>({
    ...csvGrammar,
    layout(head, options) {
      const layout = csvGrammar.layout(head, inDialect(options, !isInventory));
      if (!layout) return undefined;
      const names = namesIn(layout);
      return { ...layout, names, required: names.length, header: true, detected: { ...layout.detected, header: true } };
    },
    // An inventory quotes every field, so an empty one is how it says that there is no value.
    columnRules: ({ name }) => ({
      emptyIsNull: isInventory,
      rewrite: isInventory && name.toLowerCase() === 'key' ? decodeKey : undefined,
    }),
  });
}
