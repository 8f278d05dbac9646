/** Opens a workbook: finds its sheets through its relationships, and loads the formats and strings that cells refer to. */
import { quoted, S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS } from '../../limits.js';
import type { ObjectBytes } from '../bytes.js';
import { openZip, type ZipEntry } from '../compression/zip.js';
import type { Wasm } from '../stream/wasm.js';
import { Content } from './abi.js';
import { readCellFormats } from './number-formats.js';
import { Parts, type Relationship } from './parts.js';
import { damaged, pastLimit, refusalByContent, sizeText, unsupported } from './refusals.js';

export interface Sheet {
  name: string;
  isHidden: boolean;
  /** The name of its part. */
  target: string;
}

export interface Workbook {
  parts: Parts;
  /** In the order of their tabs, without charts and macros. */
  sheets: Sheet[];
  startsIn1904: boolean;
  /** Its writer has asked for all formulas to be computed when it is opened. */
  awaitsComputing: boolean;
  relationships: Relationship[];
}

const USUAL_WORKBOOK = 'xl/workbook.xml';
const NOT_WORKSHEETS = /^(chartsheet|dialogsheet|xl(Intl)?Macrosheet)$/i;

const isTrue = (value: string | undefined): boolean => value === '1' || value === 'true';

function notWorkbook(parts: Parts): S3FileError {
  const { path } = parts;
  if (parts.find('content.xml') && parts.find('mimetype'))
    return unsupported(path, 'an OpenDocument file (such as .ods)');
  return new S3FileError(SQLSTATE.badFileFormat, `${path} is a zip archive, but not an Excel workbook`, {
    hint: "To read workbooks that lie in it, pass member => '*.xlsx'.",
  });
}

async function readWorkbook(parts: Parts): Promise<Workbook> {
  const { path } = parts;
  const main = (await parts.relationshipsOf('')).find(({ type }) => type === 'officeDocument');
  const entry = (main && parts.find(main.target)) ?? parts.find(USUAL_WORKBOOK);
  if (!entry) throw notWorkbook(parts);
  if (/\.bin$/i.test(entry.name)) throw unsupported(path, 'a binary Excel workbook (.xlsb)');

  const relationships = await parts.relationshipsOf(entry.name);
  const byId = new Map(relationships.map((relationship) => [relationship.id, relationship]));
  const workbook: Workbook = { parts, sheets: [], startsIn1904: false, awaitsComputing: false, relationships };
  let isWorkbook = false;
  await parts.visit(entry, {
    workbook() {
      isWorkbook = true;
    },
    workbookPr({ attribute }) {
      workbook.startsIn1904 ||= isTrue(attribute('date1904'));
    },
    calcPr({ attribute }) {
      workbook.awaitsComputing = isTrue(attribute('fullCalcOnLoad'));
    },
    sheet({ attribute }) {
      const { type = '', target = '' } = byId.get(attribute('id') ?? '') ?? {};
      if (NOT_WORKSHEETS.test(type)) return;
      const sheet = { name: attribute('name') ?? '', isHidden: /hidden/i.test(attribute('state') ?? ''), target };
      if (workbook.sheets.push(sheet) > LIMITS.sheets)
        throw pastLimit(path, 'the number of its sheets is', String(LIMITS.sheets));
    },
  });
  if (!isWorkbook) throw notWorkbook(parts);
  return workbook;
}

export async function openWorkbook(object: ObjectBytes, wasm: Wasm): Promise<Workbook> {
  try {
    return await readWorkbook(new Parts(object, await openZip(object, 'xlsx'), wasm));
  } catch (error) {
    const isMalformed = error instanceof S3FileError && error.sqlstate === SQLSTATE.badFileFormat;
    throw (isMalformed && (await refusalByContent(object))) || error;
  }
}

/** The parts of these sheets. Two sheets with one part would let a small file unpack to any size. */
export function partsOf({ parts }: Workbook, sheets: Sheet[]): ZipEntry[] {
  const entries = sheets.map(({ name, target }) => {
    const entry = parts.find(target);
    if (!entry) throw damaged(parts.path, `it lacks the part for sheet ${quoted(name)}`);
    parts.requireSize(entry, LIMITS.sheetBytes);
    return entry;
  });
  if (new Set(entries).size < entries.length) throw damaged(parts.path, 'two of its sheets have the same part');
  return entries;
}

async function loadSharedStrings(parts: Parts, entry: ZipEntry): Promise<void> {
  parts.requireSize(entry, LIMITS.sharedStringXmlBytes);
  for await (const _ of parts.slices(entry, Content.SharedStrings)) {
    if (parts.exports.sharedStringBytes() > LIMITS.sharedStringBytes)
      throw pastLimit(parts.path, 'its shared strings are', sizeText(LIMITS.sharedStringBytes));
  }
}

/** Must come before any sheet is parsed. */
export async function loadFormatsAndStrings(workbook: Workbook): Promise<void> {
  const { parts, relationships, startsIn1904, awaitsComputing } = workbook;
  // Some writers leave out these relationships, and others name parts that they do not write.
  const partFor = (type: string): ZipEntry | undefined =>
    parts.find(relationships.find((relationship) => relationship.type === type)?.target ?? `xl/${type}.xml`);
  const [formats, strings] = [partFor('styles'), partFor('sharedStrings')];
  const styles = formats ? await readCellFormats(parts, formats) : new Uint8Array();
  parts.wasm.call(parts.exports.describeWorkbook, {
    startsIn1904,
    awaitsComputing,
    styles,
    mostRowBytes: LIMITS.recordBytes,
  });
  if (strings && strings.size > 0) await loadSharedStrings(parts, strings);
}
