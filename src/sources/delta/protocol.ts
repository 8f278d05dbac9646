/** Decides whether a table's protocol lets it be read, and which of its optional features are in force. */
import { quoted } from '../../errors.js';
import type { Metadata, Protocol } from './actions.js';
import { damaged, unsupported } from './faults.js';

const LATEST_READER_VERSION = 3;

/** The features of variants change only how such a column is stored, and a query that reads one is refused. */
const READER_FEATURES = new Set([
  'columnMapping',
  'deletionVectors',
  'timestampNtz',
  'typeWidening',
  'typeWidening-preview',
  'v2Checkpoint',
  'vacuumProtocolCheck',
  'variantShredding',
  'variantShredding-preview',
  'variantType',
  'variantType-preview',
]);
const CATALOG_FEATURE = /^catalog(Managed|Owned)/;
/** The forerunners of catalogManaged bind only writers, and are in force while such a property names a coordinator. */
const COORDINATOR = /^delta\.(coordinatedCommits\.commitCoordinator|managedCommit\.commitOwner)(-preview|-dev)?$/;

/** Delta ignores the case of a property's name and of these values. */
export function propertyOf({ configuration }: Metadata, name: string): string | undefined {
  const value = Object.entries(configuration).find(([key]) => key.toLowerCase() === name.toLowerCase())?.[1];
  return value === undefined || value === null || typeof value === 'object' ? undefined : String(value).toLowerCase();
}

export function requireReadable(root: string, protocol: Protocol, metadata: Metadata): void {
  const { minReaderVersion: version } = protocol;
  if (version < 1 || version > LATEST_READER_VERSION)
    throw unsupported(root, `reader version ${version}`, `Versions 1 to ${LATEST_READER_VERSION} can be read.`);

  const features = protocol.readerFeatures ?? [];
  const catalog =
    features.find((feature) => CATALOG_FEATURE.test(feature)) ??
    Object.keys(metadata.configuration).find((key) => COORDINATOR.test(key));
  if (catalog) {
    const hint = 'Only its catalog knows its newest commits. Read it with an engine that uses that catalog.';
    throw unsupported(root, `catalog-managed commits (${quoted(catalog)})`, hint);
  }
  const unknown = features.find((feature) => !READER_FEATURES.has(feature));
  if (unknown !== undefined) throw unsupported(root, `the reader feature ${quoted(unknown)}`);
  if (version === 3 && !protocol.readerFeatures) throw damaged(root, 'its protocol does not list its reader features');

  const provider = metadata.format?.provider || 'parquet';
  if (provider.toLowerCase() !== 'parquet') throw unsupported(root, `data files of the format ${quoted(provider)}`);
}

export function supportsColumnMapping({ minReaderVersion, readerFeatures }: Protocol): boolean {
  return minReaderVersion === 2 || readerFeatures?.includes('columnMapping') === true;
}

/** The first version whose commit states its own time. It is infinite if none does. */
export function firstTimedVersion({ writerFeatures }: Protocol, metadata: Metadata): number {
  const property = (name: string): string | undefined =>
    propertyOf(metadata, name) ?? propertyOf(metadata, `${name}-preview`);
  const isSupported = writerFeatures?.some((feature) => feature.startsWith('inCommitTimestamp'));
  if (!isSupported || property('delta.enableInCommitTimestamps') !== 'true') return Number.POSITIVE_INFINITY;
  return Number(property('delta.inCommitTimestampEnablementVersion')) || 0;
}
