/** Turns a nested or repeated child into JSON: `@name` for an attribute, `#text` for text beside others, an array for repeats. */
import { XMLParser } from 'fast-xml-parser';
import { messageOf, S3FileError, SQLSTATE } from '../../errors.js';
import { LIMITS } from '../../limits.js';
import { decodeText } from './entities.js';
import type { XmlLayout } from './layout.js';
import { isNilAttribute } from './nil.js';
import { FIELD } from './rows.js';

/** fast-xml-parser's ordered form: one key for the name, and `:@` for the attributes. */
type XmlNode = Record<string, unknown>;
type Json = null | string | Json[] | { [key: string]: Json };

const parser = new XMLParser({
  preserveOrder: true,
  ignoreAttributes: false,
  attributeNamePrefix: '@',
  ignorePiTags: true,
  cdataPropName: '#cdata',
  parseTagValue: false,
  trimValues: false,
  processEntities: false,
  maxNestedTags: LIMITS.depth + 1,
  // Marks every name, so that one such as "constructor" means nothing to JavaScript.
  transformTagName: (name) => (name.startsWith('=') ? name : `=${name}`),
});

export const isNamespaceDeclaration = (name: string): boolean => /^xmlns(:|$)/.test(name);

const nameOf = (node: XmlNode): string => Object.keys(node).find((key) => key !== ':@') ?? '';
const oneOrMany = (values: Json[]): Json => (values.length === 1 ? (values[0] ?? null) : values);

const attributesOf = (node: XmlNode): Record<string, string> => (node[':@'] ?? {}) as Record<string, string>;

function valueOfElement(element: XmlNode, layout: XmlLayout): Json {
  const { entities, foreignPrefixes } = layout;
  const members = new Map<string, Json[]>();
  let isNil = false;
  for (const [name, value] of Object.entries(attributesOf(element))) {
    if (isNamespaceDeclaration(name.slice(1))) continue;
    if (isNilAttribute(name.slice(1), foreignPrefixes)) isNil = value === 'true' || value === '1';
    else members.set(name, [decodeText(String(value), entities, true)]);
  }
  let text = '';
  let hasChildren = false;
  for (const node of element[nameOf(element)] as XmlNode[]) {
    const name = nameOf(node);
    if (name === '#text') text += decodeText(String(node[name]), entities, false);
    else if (name === '#cdata') text += (node[name] as XmlNode[])[0]?.['#text'] ?? '';
    else {
      hasChildren = true;
      const repeats = members.get(name.slice(1)) ?? [];
      repeats.push(valueOfElement(node, layout));
      members.set(name.slice(1), repeats);
    }
  }
  if (members.size === 0) return isNil && text.trim() === '' ? null : text;
  if (hasChildren ? text.trim() !== '' : text !== '') members.set('#text', [text]);
  return Object.fromEntries([...members].map(([name, values]) => [name, oneOrMany(values)]));
}

/** `fragment` runs from the child's first occurrence to the end of its last, with any siblings between. */
export function nestedJson(fragment: string, layout: XmlLayout): string {
  let nodes: XmlNode[];
  try {
    nodes = parser.parse(`<r>${fragment}</r>`)[0]['=r'];
  } catch (error) {
    throw new S3FileError(SQLSTATE.badFileFormat, `invalid XML: ${messageOf(error)}`);
  }
  const [first = {}] = nodes;
  const givenName = (node: XmlNode): string | undefined =>
    layout.namedFields && nameOf(node) === `=${FIELD}` ? attributesOf(node)['@name'] : undefined;
  const repeats = nodes.filter((node) => nameOf(node) === nameOf(first) && givenName(node) === givenName(first));
  if (givenName(first) !== undefined) for (const node of repeats) delete attributesOf(node)['@name'];
  return JSON.stringify(oneOrMany(repeats.map((node) => valueOfElement(node, layout))));
}
