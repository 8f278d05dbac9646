/** The ways in which a format's writer may arrange its folders. A format's declaration names one as its `layout`. */
import type { LayoutName } from '../../../formats/declaration.js';
import type { Location, StoredObject } from '../../../store/location.js';
import type { Store } from '../../../store/store.js';
import { exportManifest, oneExportIn } from './dynamodb.js';

export interface Layout {
  /** The manifest that names the path's files. `undefined` if they are to be read as they lie. */
  manifestOf(store: Store, path: Location, signal: AbortSignal): Promise<StoredObject | undefined>;
  /** Gives a check for each page of a folder's files. */
  checkOf(folder: Location): (files: Location[]) => void;
}

export const LAYOUTS: Record<LayoutName, Layout> = {
  AWSDynamoDB: { manifestOf: exportManifest, checkOf: oneExportIn },
};
