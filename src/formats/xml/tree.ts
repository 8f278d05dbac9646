/** The elements in an XML file's head, which may end anywhere. It checks nothing: that is the reader's work. */
import { LIMITS } from '../../limits.js';

export interface Element {
  name: string;
  /** Its attributes, without those that are about XML itself. */
  attributes: [name: string, value: string][];
  children: Element[];
  /** It has text of its own, other than white space. */
  hasText: boolean;
  /** It or something in it has text or an attribute. */
  hasData: boolean;
  /** Its end is in the head. */
  closed: boolean;
}

/** Text, a comment, CDATA, an instruction, a declaration up to any `[`, or a tag. Each may be cut off. */
const PIECE =
  /[^<]+|<!--[\s\S]*?(?:-->|$)|<!\[CDATA\[[\s\S]*?(?:\]\]>|$)|<\?[\s\S]*?(?:\?>|$)|<!(?:[^>"'[]+|"[^"]*"?|'[^']*'?){0,200}[>[]?|<(\/?)([^\s<>/]*)/y;
const ATTRIBUTE = /\s*([^\s<>/=]+)\s*=\s*(?:"([^"<]*)"|'([^'<]*)')/y;
const TAG_END = /\s*(\/?)>/y;

const MAX_LEFT_OPEN = 16;

const isAboutXml = (attribute: string): boolean => /^(xmlns(:|$)|xml:|xsi:)|:nil$/.test(attribute);

const elementNamed = (name: string): Element => ({
  name,
  attributes: [],
  children: [],
  hasText: false,
  hasData: false,
  closed: false,
});

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** Reads the rest of a tag. Returns where it ends, or `undefined` if it is cut off or malformed. */
function readTag(text: string, from: number, element: Element): number | undefined {
  let at = from;
  for (let found = matchAt(ATTRIBUTE, text, at); found; found = matchAt(ATTRIBUTE, text, at)) {
    const [all, name = '', double, single] = found;
    if (!isAboutXml(name)) element.attributes.push([name, double ?? single ?? '']);
    at += all.length;
  }
  const end = matchAt(TAG_END, text, at);
  element.closed = end?.[1] === '/';
  return end ? at + end[0].length : undefined;
}

/** A nameless element that holds the file's outermost ones. The walk ends after an element for which `isEnough` holds. */
export function treeOf(text: string, isEnough: (element: Element, around: Element[]) => boolean): Element {
  const document = elementNamed('');
  const open = [document];
  const noteData = (): void => {
    for (const element of open.slice(open.findLastIndex(({ hasData }) => hasData) + 1)) element.hasData = true;
  };
  for (let at = 0; at < text.length && open.length <= LIMITS.depth; ) {
    const [piece = '<', slash, name] = matchAt(PIECE, text, at) ?? [];
    const parent = open.at(-1) ?? document;
    at += piece.length;
    if (name === undefined) {
      const isText = piece[0] === '<' ? piece.startsWith('<![') : piece.trim() !== '';
      // Outside the root there may be the rest of a DOCTYPE.
      if (!isText || parent === document) continue;
      parent.hasText = true;
      noteData();
      continue;
    }
    const element = elementNamed(name);
    const end = name === '' ? undefined : readTag(text, at, element);
    if (end === undefined) continue;
    at = end;
    if (slash) {
      // An end tag also closes what a malformed row left open.
      const inside = open
        .slice(-MAX_LEFT_OPEN)
        .toReversed()
        .findIndex((each) => each.name === name);
      const closed = inside < 0 ? [] : open.splice(-1 - inside);
      for (const each of closed) each.closed = true;
      if (closed[0] && isEnough(closed[0], open)) break;
      continue;
    }
    parent.children.push(element);
    open.push(element);
    if (element.attributes.length > 0) noteData();
    if (element.closed && isEnough(open.pop() ?? element, open)) break;
  }
  return document;
}

/** The elements from a child of `from` down to the first one named `name`, or none. */
export function pathTo(name: string, from: Element): Element[] {
  for (const child of from.children) {
    if (child.name === name) return [child];
    const rest = pathTo(name, child);
    if (rest.length > 0) return [child, ...rest];
  }
  return [];
}
