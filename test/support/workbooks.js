// Writes workbooks by hand, so that a test can say exactly what is in their XML.
import { zipOf } from './bundles.js';

const MAIN = 'http://schemas.openxmlformats.org/spreadsheetml/2006/main';
const TYPES = 'http://schemas.openxmlformats.org/officeDocument/2006/relationships';

const escaped = (text) => text.replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
const letters = (column) =>
  (column < 26 ? '' : letters(Math.floor(column / 26) - 1)) + String.fromCharCode(65 + (column % 26));

/** A cell with these attributes and this content. */
export const raw = (attributes, content) => ({ attributes, content });
/** A number in a format, which is a code or the number of a built-in one. */
export const shown = (value, format) => ({ format, content: `<v>${value}</v>` });
export const formula = (text, value) => raw('', `<f>${text}</f>${value === undefined ? '<v/>' : `<v>${value}</v>`}`);
export const errorCell = (code) => raw('t="e"', `<f>1/0</f><v>${code}</v>`);

const relationships = (list) =>
  `<Relationships>${list.map(([type, target], id) => `<Relationship Id="r${id}" Type="${TYPES}/${type}" Target="${target}"/>`).join('')}</Relationships>`;

/**
 * The parts of a workbook. `sheets` maps a name to its rows, or to `{rows, state, merged}`. A cell is null, a string,
 * a number, a boolean or one of the above. `settings` is XML for the workbook's part.
 */
export function partsOf(sheets, settings = '') {
  const strings = new Map();
  const formats = new Map([[0, 0]]);
  const numberIn = (map, key) => map.get(key) ?? map.set(key, map.size).size - 1;
  function cellXml(cell, reference) {
    if (cell === null) return '';
    if (typeof cell === 'string') return `<c r="${reference}" t="s"><v>${numberIn(strings, cell)}</v></c>`;
    if (typeof cell === 'boolean') return `<c r="${reference}" t="b"><v>${Number(cell)}</v></c>`;
    if (typeof cell === 'number') return `<c r="${reference}"><v>${cell}</v></c>`;
    const attributes = cell.attributes ?? `s="${numberIn(formats, cell.format)}"`;
    return `<c r="${reference}" ${attributes}>${cell.content}</c>`;
  }
  const rowXml = (cells, index) =>
    `<row r="${index + 1}">${cells.map((cell, column) => cellXml(cell, letters(column) + (index + 1))).join('')}</row>`;

  const listed = Object.entries(sheets).map(([name, sheet]) => ({
    name,
    ...(Array.isArray(sheet) ? { rows: sheet } : sheet),
  }));
  const parts = { '_rels/.rels': relationships([['officeDocument', 'xl/workbook.xml']]) };
  for (const [index, { rows, merged = [] }] of listed.entries()) {
    const merges = merged.map((range) => `<mergeCell ref="${range}"/>`).join('');
    parts[`xl/worksheets/sheet${index + 1}.xml`] =
      `<?xml version="1.0"?>\n<worksheet xmlns="${MAIN}"><sheetData>${rows.map(rowXml).join('')}</sheetData><mergeCells>${merges}</mergeCells></worksheet>`;
  }
  const tabs = listed.map(
    ({ name, state = 'visible' }, id) => `<sheet name="${escaped(name)}" state="${state}" r:id="r${id}"/>`,
  );
  const idOf = (format, index) => (typeof format === 'number' ? format : 164 + index);
  const used = [...formats.keys()];
  const codes = used.map((format, index) =>
    typeof format === 'number' ? '' : `<numFmt numFmtId="${idOf(format, index)}" formatCode="${escaped(format)}"/>`,
  );
  return {
    ...parts,
    'xl/workbook.xml': `<workbook xmlns="${MAIN}" xmlns:r="${TYPES}">${settings}<sheets>${tabs.join('')}</sheets></workbook>`,
    'xl/_rels/workbook.xml.rels': relationships([
      ...listed.map((_, index) => ['worksheet', `worksheets/sheet${index + 1}.xml`]),
      ['styles', 'styles.xml'],
      ['sharedStrings', 'sharedStrings.xml'],
    ]),
    'xl/styles.xml': `<styleSheet><numFmts>${codes.join('')}</numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs><cellXfs>${used.map((format, index) => `<xf numFmtId="${idOf(format, index)}"/>`).join('')}</cellXfs></styleSheet>`,
    'xl/sharedStrings.xml': `<sst>${[...strings.keys()].map((text) => `<si><t>${escaped(text)}</t></si>`).join('')}</sst>`,
  };
}

export const workbookOf = (sheets, settings) => zipOf(partsOf(sheets, settings));
