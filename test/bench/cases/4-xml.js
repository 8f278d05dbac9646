import { execSync } from 'node:child_process';
import { join } from 'node:path';
import { tempFolder } from '../../support/index.js';

export default async function (bench) {
  const { sql } = bench;
  // The peer is spared the download.
  const file = join(await tempFolder(), 'books.xml');
  execSync(`${bench.curl('books.xml')} -o ${file} && chmod a+r ${file}`);
  await bench.compare({
    work: 'XML, sum of one child',
    peer: '`xmltable`',
    target: 10,
    ours: () => sql.rows("SELECT sum(price::numeric) FROM s3file.xml_load('s3://mybucket/books.xml', 'book')"),
    theirs: () =>
      sql.rows(
        `SELECT sum(price) FROM xmltable('/catalog/book' PASSING xmlparse(DOCUMENT pg_read_file('${file}')) COLUMNS price numeric)`,
      ),
  });
}
