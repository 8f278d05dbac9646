/**
 * The values of a batch's rows while they are still text.
 *
 * A row's texts are either stored here, column by column, or the row is an ordinary CSV record that only
 * points into the field index. The texts of such a row are looked up when their column is converted.
 */
import { Form } from '../../src/formats/stream/abi';
import { MAX_BATCH_ROWS } from '../../src/rows/abi';
import { batch } from '../rows/batch';
import { reserve } from '../rows/memory';
import { addressIn, lengthIn, slotOf } from '../rows/vector';
import { Column, columnIn, columns } from './columns';
import { record } from './record';

/** For each row, its entry in the field index (csv/field-index.ts), or 0 if its texts are stored. */
export const indexEntries = memory.data(4 * MAX_BATCH_ROWS, 16);

/** Added to the Form of a text that conversion has refused. */
const REFUSED_MARK: u32 = 0x80;

export function allocateTexts(column: Column, rows: usize): void {
  column.slots = reserve(9 * rows);
  column.forms = column.slots + 8 * rows;
}

export function setIndexEntry(row: usize, entry: usize): void {
  store<usize>(indexEntries + (row << 2), entry);
}

export function storeText(column: Column, row: usize, form: Form, at: usize, length: usize): void {
  store<i64>(column.slots + (row << 3), inline.always(slotOf(at, length)));
  store<u8>(column.forms + row, form);
}

/** Stores the cells of the current record. */
export function storeTexts(row: usize): void {
  inline.always(setIndexEntry(row, 0));
  for (let i = 0; i < columns.sentCount; i++) {
    const column = inline.always(columnIn(columns.sent, i));
    const form = select<Form>(column.form, Form.Null, column.record === record.id);
    const at = column.at;
    const length = column.length;
    inline.always(storeText(column, row, form, at, length));
  }
}

/** Keeps a text that was refused, so that it can be reported if its row passes the filter. */
export function storeRefused(column: Column, row: usize, form: Form, at: usize, length: usize): void {
  if (!column.hasRefused) {
    // The marks of an earlier batch are still there in the rows that point into the index.
    for (let other: usize = 0; other < usize(batch.rows); other++)
      store<u8>(column.forms + other, load<u8>(column.forms + other) & ~REFUSED_MARK);
  }
  column.hasRefused = true;
  storeText(column, row, form | REFUSED_MARK, at, length);
}

export function isRefused(column: Column, row: usize): bool {
  return column.hasRefused && (load<u8>(column.forms + row) & REFUSED_MARK) !== 0;
}

/** Makes a stored text the column's cell. */
export function loadText(column: Column, row: usize): void {
  const slot = load<i64>(column.slots + (row << 3));
  column.form = load<u8>(column.forms + row) & ~REFUSED_MARK;
  column.at = addressIn(slot);
  column.length = lengthIn(slot);
}
