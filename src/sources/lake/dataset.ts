/** One snapshot of a table, as a dataset. */
import type { Context } from '../../engine/events.js';
import { S3FileError, SQLSTATE } from '../../errors.js';
import { parquet } from '../../formats/parquet/index.js';
import { LIMITS } from '../../limits.js';
import type { StoredObject } from '../../store/location.js';
import { parseColumns } from '../files/inference/listed.js';
import { addedColumns } from '../files/roles.js';
import { QUERY_PARTS, type ScanQuery, scanQuery } from '../query.js';
import type { Columns, Dataset, Estimate, ExplainLine, SourceColumn, SourcePlan } from '../source.js';
import { columnsOf, FieldFinder } from './columns.js';
import { chooseFiles, estimateRows, planTable } from './plan.js';
import type { LakeRequest } from './request.js';
import { scanTable } from './runs.js';
import { TableStore } from './store.js';
import type { LakeFormat, Snapshot } from './table.js';

export class LakeDataset implements Dataset {
  #opened?: Promise<Snapshot>;

  constructor(
    private readonly lakeFormat: LakeFormat,
    private readonly request: LakeRequest,
    private readonly context: Context,
  ) {}

  #snapshot(): Promise<Snapshot> {
    const { sent, choice } = this.request;
    this.#opened ??= this.lakeFormat
      .open(sent, new TableStore(sent.store, this.context), this.context)
      .then((table) => table.snapshot(choice));
    return this.#opened;
  }

  async pin(): Promise<void> {
    await this.#snapshot();
  }

  /** With the option `columns`, this contacts nothing. */
  async columns(): Promise<Columns> {
    const { options, sent } = this.request;
    const added = addedColumns(options, parquet);
    const reserved = added.map(({ name }) => name);
    const columns: SourceColumn[] =
      options.columns === undefined
        ? columnsOf(await this.#snapshot(), options, reserved)
        : parseColumns(options.columns).map((column) => ({ ...column, match: column.name, declared: true }));
    if (columns.length === 0) throw new S3FileError(SQLSTATE.badFileFormat, `${sent.path} has no columns`);
    for (const { name, type } of added)
      if (!columns.some((column) => column.name === name)) columns.push({ name, type, match: name });
    if (columns.length > LIMITS.columns) {
      const message = `${sent.path} has more columns than PostgreSQL's limit of ${LIMITS.columns}`;
      throw new S3FileError(SQLSTATE.tooManyColumns, message, { hint: 'List the ones that you need in columns.' });
    }
    return { columns, format: this.lakeFormat.name };
  }

  async describe(): Promise<SourceColumn[]> {
    const { name, idArgument } = this.lakeFormat;
    const [snapshot, { columns }] = [await this.#snapshot(), await this.columns()];
    const finder = new FieldFinder(snapshot, this.request.sent.path, this.request.options);
    const fields = finder.fieldsOf(columns.map(({ match }) => ({ name: match })));
    const detected = { format: name, [idArgument]: snapshot.id?.toString(), committed_at: snapshot.time };
    return columns.map((column, index) => {
      const field = column.declared || column.source !== undefined ? fields[index] : undefined;
      return { ...column, source: field?.name, detected: { ...detected, field_id: field?.id } };
    });
  }

  async estimate(query: ScanQuery): Promise<Estimate> {
    const table = await planTable(await this.#snapshot(), this.request, query, this.context);
    return { rows: await estimateRows(table), format: this.lakeFormat.name };
  }

  async firstObject(): Promise<StoredObject | undefined> {
    const snapshot = await this.#snapshot();
    const table = await planTable(snapshot, this.request, scanQuery.parse({ columns: [] }), this.context);
    const [file] = await chooseFiles(table, this.context);
    return file && snapshot.store.pin(file.path);
  }

  async plan(query: ScanQuery): Promise<SourcePlan> {
    const snapshot = await this.#snapshot();
    const table = await planTable(snapshot, this.request, query, this.context);
    const files = await chooseFiles(table, this.context);
    const { id, time } = snapshot;
    const { files: total } = snapshot.totals();
    const withDeletes = files.filter(({ deletes }) => deletes?.length).length;
    const explain: ExplainLine[] = [
      { label: 'Snapshot', text: id === undefined ? 'none' : `${id}${time ? ` of ${time.toISOString()}` : ''}` },
      {
        label: 'Data Files',
        text: `${files.length}${total === undefined ? '' : ` of ${total}`}${withDeletes > 0 ? `, ${withDeletes} with deletes` : ''}`,
      },
    ];
    return {
      handled: QUERY_PARTS.filter((part) => query[part] !== undefined),
      explain,
      scan: () => scanTable(table, files, this.context),
    };
  }
}
