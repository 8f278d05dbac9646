/**
 * Finds the values that PostgreSQL would refuse, so that their rows can be set aside. A single one
 * would make the COPY fail. This has a connection of its own, since the loading one is busy with that COPY.
 */
import pg from 'pg';
import { quoted } from '../errors.js';
import type { LoadColumn } from './table.js';

/** Errors of these classes are about the value. Others, such as a cancel, stop the load. */
const bodyFor = (type: string): string => `
  BEGIN
    FOREACH item IN ARRAY items LOOP
      BEGIN
        DECLARE converted ${type} := item; BEGIN END;
      EXCEPTION WHEN data_exception OR integrity_constraint_violation OR syntax_error OR program_limit_exceeded THEN
        cause := left(SQLERRM, 600);
        RETURN NEXT;
      END;
    END LOOP;
  END`;

export const canMisfit = ({ type, container, typmod, domain }: LoadColumn): boolean =>
  Boolean(domain || container || typmod >= 0 || !['text', 'varchar'].includes(type));

export class Misfits {
  readonly #functions = new Map<string, string>();
  #client?: pg.Client;

  constructor(readonly connect: () => Promise<pg.Client>) {}

  async #functionFor(client: pg.Client, type: string): Promise<string> {
    const known = this.#functions.get(type);
    if (known) return known;
    const name = `pg_temp.s3file_misfits_${this.#functions.size}`;
    await client.query(`CREATE FUNCTION ${name}(items text[]) RETURNS TABLE (item text, cause text)
      LANGUAGE plpgsql AS ${pg.escapeLiteral(bodyFor(type))}`);
    this.#functions.set(type, name);
    return name;
  }

  /** The cause, for each of the values that the column's type refuses. */
  async among(column: LoadColumn, values: Set<string>): Promise<Map<string, string>> {
    this.#client ??= await this.connect();
    const sql = `SELECT item, cause FROM ${await this.#functionFor(this.#client, column.typeName)}($1)`;
    const { rows } = await this.#client.query<{ item: string; cause: string }>(sql, [[...values]]);
    return new Map(rows.map(({ item, cause }) => [item, `column ${quoted(column.name)}: ${cause}`]));
  }
}
