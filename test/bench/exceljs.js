// node exceljs.js write FILE ROWS makes the benchmark's workbook. node exceljs.js read FILE prints its number of rows.
import ExcelJS from 'exceljs';
import { seeded } from '../support/mutate.js';

const NAMES = 'id customer_id ordered_at ship_date status city sku quantity price total gift note'.split(' ');
const FORMATS = { ordered_at: 'yyyy-mm-dd hh:mm:ss', ship_date: 'yyyy-mm-dd', price: '0.00', total: '0.00' };
const STATUSES = ['new', 'paid', 'shipped', 'returned'];
const [START, DAY] = [Date.UTC(2024, 0, 1), 86_400_000];

/** As Excel does, it shares the strings. Every note is another. */
async function write(filename, rows) {
  const workbook = new ExcelJS.stream.xlsx.WorkbookWriter({ filename, useSharedStrings: true, useStyles: true });
  const sheet = workbook.addWorksheet('Orders');
  sheet.columns = NAMES.map((header) => ({ header, style: { numFmt: FORMATS[header] } }));
  const random = seeded(1);
  for (let id = 1; id <= rows; id++) {
    const [quantity, price, day] = [1 + random(9), random(50_000) / 100, START + random(365) * DAY];
    const dates = [new Date(day + random(86_400) * 1000), new Date(day + 2 * DAY)];
    const texts = [random.pick(STATUSES), `City ${random(500)}`, `SKU-${random(20_000)}`];
    sheet
      .addRow([id, random(100_000), ...dates, ...texts, quantity, price, quantity * price, !random(9), `note ${id}`])
      .commit();
    // The writer has no back-pressure, so its compressor needs turns.
    if (id % 1000 === 0) await new Promise(setImmediate);
  }
  await workbook.commit();
}

async function read(filename) {
  let rows = 0;
  for await (const sheet of new ExcelJS.stream.xlsx.WorkbookReader(filename, {
    sharedStrings: 'cache',
    styles: 'cache',
  }))
    for await (const _ of sheet) rows++;
  process.stdout.write(String(rows - 1));
}

const [command, filename, rows] = process.argv.slice(2);
await (command === 'write' ? write(filename, Number(rows)) : read(filename));
