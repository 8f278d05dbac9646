/** The registry of sources. */
import { isTableFormat, type SourceDeclaration, type TableFormat } from './declaration.js';
import { delta } from './delta/declaration.js';
import { files } from './files/declaration.js';
import { icebergCatalog } from './iceberg/catalog/declaration.js';
import { iceberg } from './iceberg/declaration.js';
import { redshift } from './redshift/declaration.js';

/**
 * A new source is added here. Then run `node scripts/signatures.js`, which writes its SQL. A Delta table may keep Iceberg
 * metadata too, which lags behind it, so Delta comes first.
 */
export const SOURCES: SourceDeclaration[] = [files, redshift, delta, iceberg, icebergCatalog];

/** The formats of tables that are recognised by their logs. Of two logs in one folder, the earlier format's is read. */
export const tableFormats = (): TableFormat[] => SOURCES.filter(isTableFormat);
