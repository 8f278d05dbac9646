// The little of PostgreSQL's protocol that the stand-in reads and writes itself.

export function message(type, ...parts) {
  const bytes = Buffer.concat([Buffer.from(`${type}\0\0\0\0`), ...parts.map((part) => Buffer.from(part))]);
  bytes.writeInt32BE(bytes.length - 1, 1);
  return bytes;
}

export const queryMessage = (sql) => message('Q', `${sql}\0`);

export const errorMessage = (code, text) => message('E', `SERROR\0C${code}\0M${text}\0\0`);

/** Yields the whole messages of each chunk, as `{type, body, bytes}`. */
export async function* messagesOf(socket) {
  let rest = Buffer.alloc(0);
  for await (const chunk of socket) {
    rest = Buffer.concat([rest, chunk]);
    const whole = [];
    while (rest.length >= 5 && rest.length > rest.readInt32BE(1)) {
      const bytes = rest.subarray(0, 1 + rest.readInt32BE(1));
      whole.push({ type: String.fromCharCode(bytes[0]), body: bytes.subarray(5), bytes });
      rest = rest.subarray(bytes.length);
    }
    yield whole;
  }
}

/** The columns of a RowDescription. `at` is where a column's type number lies in the body. */
export function fieldsOf(body) {
  const fields = [];
  for (let start = 2; start < body.length; ) {
    const end = body.indexOf(0, start);
    const at = end + 7;
    fields.push({
      name: body.toString('utf8', start, end),
      at,
      oid: body.readInt32BE(at),
      typmod: body.readInt32BE(at + 6),
    });
    start = at + 12;
  }
  return fields;
}

/** An ErrorResponse as an Error with a `code`. */
export function errorOf(body) {
  const field = (letter) =>
    body
      .toString()
      .split('\0')
      .find((part) => part[0] === letter)
      .slice(1);
  return refusal(field('C'), field('M'));
}

export const refusal = (code, text) => Object.assign(new Error(text), { code });
