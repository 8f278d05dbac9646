/** The manifests of AWS's reports: S3 Inventory, the legacy Cost and Usage Report, and Data Exports such as CUR 2.0. */
import { z } from 'zod';
import { quoted, S3FileError, SQLSTATE } from '../../../errors.js';
import { parseLarge } from '../../../formats/json/untrusted.js';
import { type ReportSchema, reportNames } from '../../../formats/reports/schema.js';
import { LIMITS } from '../../../limits.js';
import { type Location, pathOf } from '../../../store/location.js';

export interface Report {
  files: { url: string; size?: number }[];
  /** Absent if the files describe themselves well enough. */
  schema?: ReportSchema;
  /** AWS may write its next delivery over these files. */
  mayBeOverwritten?: boolean;
}

const inventory = z.object({
  fileFormat: z.string(),
  fileSchema: z.string(),
  files: z.array(z.object({ key: z.string(), size: z.number().optional() })),
});

const costColumns = z
  .array(z.object({ category: z.string().optional(), name: z.string(), type: z.string().optional() }))
  .max(LIMITS.fields);
const legacyCost = z.object({ bucket: z.string().optional(), reportKeys: z.array(z.string()), columns: costColumns });
const dataExport = z.object({ dataFiles: z.array(z.string()), columns: costColumns });

/** Any other field is text, including one that AWS adds later. */
function inventoryType(name: string): string {
  if (name === 'size') return 'bigint';
  if (name.startsWith('is_')) return 'boolean';
  return name.endsWith('_date') ? 'timestamptz' : 'text';
}

function readInventory({ fileFormat, fileSchema, files }: z.infer<typeof inventory>, manifest: Location): Report {
  const format = fileFormat.toLowerCase();
  if (format !== 'csv' && format !== 'parquet') {
    throw new S3FileError(
      SQLSTATE.featureNotSupported,
      `${pathOf(manifest)} is the manifest of an inventory in ${quoted(fileFormat)} format, which cannot be read`,
      { hint: "Set the inventory's output format to Parquet or CSV." },
    );
  }
  const names = reportNames(fileSchema.split(',', LIMITS.fields).map((name) => name.trim()));
  return {
    files: files.map(({ key, size }) => ({ url: pathOf({ ...manifest, key }), size })),
    schema:
      format === 'csv' ? { kind: 'inventory', columns: names.map((name) => [name, inventoryType(name)]) } : undefined,
  };
}

/** Costs are numeric even where Parquet holds them as doubles, so that their sums are exact. */
function costType(name: string, declared: string | undefined): string {
  // The earliest manifests give no types.
  if (declared === undefined) {
    if (/^(line_item|bill)_.*_(start|end)_date$/.test(name)) return 'timestamptz';
    return /^(line_item|pricing|reservation)_.*_(cost|amount|fee|quantity)$/.test(name) ? 'numeric' : 'text';
  }
  if (/^(map|array|struct)/i.test(declared)) return 'jsonb';
  if (/decimal|double|float|number/i.test(declared)) return 'numeric';
  if (/^(optional)?(int|integer|bigint|long)$/i.test(declared)) return 'bigint';
  if (/boolean/i.test(declared)) return 'boolean';
  return /datetime|timestamp/i.test(declared) ? 'timestamptz' : 'text';
}

function costSchema(columns: z.infer<typeof costColumns>, names: string[], fields?: string[]): ReportSchema {
  return {
    kind: 'cost',
    columns: names.map((name, at) => {
      const type = costType(name, columns[at]?.type);
      return fields ? [name, type, fields[at]] : [name, type];
    }),
  };
}

function readLegacyCost({ bucket, reportKeys, columns }: z.infer<typeof legacyCost>, manifest: Location): Report {
  // For Parquet, a manifest's names are the files' own, and already hold their categories.
  const areFull = columns.every(({ name }) => name.includes('_'));
  const names = columns.map(({ category, name }) => (category && !areFull ? `${category}/${name}` : name));
  return {
    files: reportKeys.map((key) => ({ url: pathOf({ ...manifest, key }) })),
    schema: areFull ? costSchema(columns, names) : costSchema(columns, reportNames(names), names),
    // In a copy, the times are those of the copying, which may have gone in any order.
    mayBeOverwritten: (bucket ?? manifest.bucket) === manifest.bucket,
  };
}

function readDataExport({ dataFiles, columns }: z.infer<typeof dataExport>): Report {
  const names = columns.map(({ name }) => name);
  return { files: dataFiles.map((url) => ({ url })), schema: costSchema(columns, names), mayBeOverwritten: true };
}

/**
 * `undefined` if the JSON is no report's manifest. Throws a ZodError if it is one, but is malformed. AWS puts a
 * report's files in the same bucket as its manifest, so their keys are looked for there, also if both were copied.
 */
export function reportIn(json: object, manifest: Location): Report | undefined {
  if ('fileSchema' in json) return readInventory(parseLarge(inventory, json), manifest);
  if ('reportKeys' in json) return readLegacyCost(parseLarge(legacyCost, json), manifest);
  return 'dataFiles' in json ? readDataExport(parseLarge(dataExport, json)) : undefined;
}
