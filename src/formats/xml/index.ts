import iconv from 'iconv-lite';
import type { Field } from '../format.js';
import { Form, Place } from '../stream/abi.js';
import { hasUtf16Bom, UTF8_BOM } from '../stream/charset.js';
import type { Grammar, Layout } from '../stream/grammar.js';
import { declaredEntities, decodeText, type Entities } from './entities.js';
import { isNamespaceDeclaration, nestedJson } from './nested.js';
import { outlineAudit, outlineTracker } from './outline.js';
import { xmlTyping } from './typing.js';

interface XmlLayout extends Layout {
  entities: Entities;
}

/** Stands for a row's own text among the fields. No element can have this name. */
const OWN_TEXT = '#text';

/** The row's attributes, then each child followed by its own. A jsonb child holds its attributes itself. */
function inColumnOrder(fields: Field[]): Field[] {
  const childOf = ({ source }: Field): string => source.split('@', 1)[0] ?? '';
  const families = new Map<string, Field[]>([['', []]]);
  for (const field of fields) families.set(childOf(field), [...(families.get(childOf(field)) ?? []), field]);
  return [...families.values()].flatMap((family) => (family[0]?.kinds.includes('Json') ? family.slice(0, 1) : family));
}

export const xmlGrammar: Grammar<XmlLayout> = {
  hasHeader: false,
  recordOption: 'row_element',
  errors: {
    column: '_errors',
    remedy: "To go on past such rows, select _errors too, or pass invalid_row_column => '_errors'.",
  },
  ...xmlTyping,
  arrange: (fields, { include_text }) => [
    ...inColumnOrder(fields),
    ...(include_text ? [{ source: OWN_TEXT, label: 'text', kinds: [] }] : []),
  ],
  tracker: outlineTracker,
  audit: outlineAudit,

  // By the XML specification, a byte-order mark declares the encoding too.
  declaredEncoding(bytes) {
    if (hasUtf16Bom(bytes) || /^(<\0\?\0|\0<\0\?)/.test(bytes.toString('latin1', 0, 4))) return 'UTF-16';
    if (UTF8_BOM.equals(bytes.subarray(0, 3))) return 'UTF-8';
    const declared = /^\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)["']/.exec(bytes.toString('latin1'))?.[1];
    // .NET declares UTF-16 for text that is then saved as UTF-8. Had it been UTF-16, the match above would have failed.
    return declared && iconv.encodingExists(declared) && iconv.encode('<', declared).length > 1 ? 'UTF-8' : declared;
  },

  layout({ bytes, whole }, options) {
    const { entities, complete } = declaredEntities(bytes.toString());
    if (!complete && !whole) return undefined;
    return { start: 0, line: 0, entities, detected: { row_element: options.row_element } };
  },

  ownColumn(columns, { include_text }) {
    const inferred = columns.findIndex(({ name }) => name === OWN_TEXT);
    return inferred >= 0 || !include_text ? inferred : columns.findLastIndex(({ name }) => name === 'text');
  },

  use(wasm, _, options, { ownColumn }) {
    const { row_element, include_text, empty_as_null, nested } = options;
    wasm.exports.useXml(...wasm.put(row_element), include_text, ownColumn, empty_as_null, nested === 'json');
  },

  fieldName(place, name, parent) {
    if (place === Place.Member) return name;
    return isNamespaceDeclaration(name) ? undefined : `${place === Place.ChildAttribute ? parent : ''}@${name}`;
  },

  decode: (form, text, _, { entities }) =>
    form === Form.XmlFragment
      ? nestedJson(text, entities)
      : decodeText(text, entities, form === Form.XmlAttributeWithEntities),
};
