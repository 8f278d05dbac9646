// Writes zip and tar archives for the tests. `files` is an object of contents by name, or a list of [name, content, more].
import { buffer } from 'node:stream/consumers';
import { crc32, deflateRawSync } from 'node:zlib';
import { pack } from 'tar-stream';

const listed = (files) => (Array.isArray(files) ? files : Object.entries(files));

/** Little-endian numbers, each given as [bytes, value]. */
function numbers(...fields) {
  return Buffer.concat(
    fields.map(([length, value]) => {
      const bytes = Buffer.alloc(8);
      bytes.writeBigUInt64LE(BigInt(value));
      return bytes.subarray(0, length);
    }),
  );
}

/** A name may be a Buffer. `more` may set what the headers say: flags, method, crc, size, start and mode. */
export function zipOf(files, { stored = false, count } = {}) {
  const [body, directory] = [[], []];
  let at = 0;
  for (const [given, content, more = {}] of listed(files)) {
    const [name, bytes] = [Buffer.from(given), Buffer.from(content)];
    const data = stored ? bytes : deflateRawSync(bytes, { level: 1 });
    const { flags = 0, method = stored ? 0 : 8, crc = crc32(bytes), size = bytes.length, start = at, mode = 0 } = more;
    // biome-ignore format: the fields of a header, in order
    const shared = numbers([2, 45], [2, flags], [2, method], [4, 0], [4, crc], [4, data.length], [4, 2 ** 32 - 1], [2, name.length], [2, 12]);
    // The unpacked size is in a zip64 field.
    const named = Buffer.concat([name, numbers([2, 1], [2, 8], [8, size])]);
    body.push(numbers([4, 0x04034b50]), shared, named, data);
    directory.push(numbers([4, 0x02014b50], [2, 0x32d]), shared, numbers([8, 0], [2, mode], [4, start]), named);
    at += 4 + shared.length + named.length + data.length;
  }
  const [listing, entries] = [Buffer.concat(directory), count ?? listed(files).length];
  return Buffer.concat([
    ...body,
    listing,
    numbers([4, 0x06064b50], [8, 44], [4, 0x2d002d], [8, 0], [8, entries], [8, entries], [8, listing.length], [8, at]),
    numbers([4, 0x07064b50], [4, 0], [8, at + listing.length], [4, 1]),
    numbers([4, 0x06054b50], [4, 0], [4, 2 ** 32 - 1], [4, listing.length], [4, at], [2, 0]),
  ]);
}

/** `more` is laid over tar-stream's header. */
export function tarOf(files) {
  const archive = pack();
  for (const [name, content, more] of listed(files))
    archive.entry({ name, mtime: new Date(0), ...more }, Buffer.from(content));
  archive.finalize();
  return buffer(archive);
}
