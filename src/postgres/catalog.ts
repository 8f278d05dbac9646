/** Asks a PostgreSQL without the extension what append_type in fdw/columns.c would say of a type. */
import type pg from 'pg';
import type { Column } from '../rows/column.js';

export interface CatalogType extends Pick<Column, 'type' | 'container' | 'typmod' | 'domain'> {
  /** The OID of the type under any domains. */
  base: number;
  /** The function that gives its binary form. */
  send: string;
  /** An array whose text is not in braces with commas between the elements, such as box[]. */
  oddArray: boolean;
}

interface TypeRow {
  oid: number;
  name: string;
  base: number;
  typmod: number;
  element: number | null;
  subtype: number | null;
  send: string;
  listable: boolean;
}

const TYPE_SQL = `
  SELECT t.oid, CASE WHEN typnamespace = 'pg_catalog'::regnamespace THEN typname ELSE 'other' END AS name,
    typbasetype AS base, typtypmod AS typmod, CASE WHEN typlen = -1 THEN nullif(typelem, 0) END AS element,
    (SELECT rngsubtype FROM pg_catalog.pg_range r WHERE t.oid IN (rngtypid, (to_jsonb(r) ->> 'rngmultitypid')::oid)) AS subtype,
    typsend::text AS send, typoutput = 'pg_catalog.array_out'::regproc AND typdelim = ',' AS listable
  FROM pg_catalog.pg_type t WHERE t.oid = $1`;

export class Catalog {
  readonly #rows = new Map<number, TypeRow>();

  constructor(readonly client: pg.Client) {}

  /** The type under any domains, and the last typmod that one of them gave. */
  async #base(oid: number, typmod: number): Promise<{ row: TypeRow; typmod: number; domain: boolean }> {
    const row = this.#rows.get(oid) ?? (await this.client.query<TypeRow>(TYPE_SQL, [oid])).rows[0];
    if (!row) throw new Error(`there is no type with OID ${oid}`);
    this.#rows.set(oid, row);
    return row.base ? { ...(await this.#base(row.base, row.typmod)), domain: true } : { row, typmod, domain: false };
  }

  async typeOf(oid: number, declaredTypmod: number): Promise<CatalogType> {
    const { row, typmod, domain } = await this.#base(oid, declaredTypmod);
    const inner = row.element ?? row.subtype;
    return {
      type: inner ? (await this.#base(inner, -1)).row.name : row.name,
      container: row.element ? 'array' : row.subtype ? 'range' : undefined,
      typmod,
      domain,
      base: row.oid,
      send: row.send,
      oddArray: row.element !== null && !row.listable,
    };
  }
}
