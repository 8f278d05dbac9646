/** The rules that tell, from the elements in a file's head, which are its rows and how their fields are named. */
import { quoted } from '../../errors.js';
import { keyMatcher } from '../match.js';
import { type Element, pathTo } from './tree.js';

/** The children that hold data and occur more than once, by name. */
function repeatsIn({ children }: Element): string[] {
  const seen = new Set<string>();
  const repeated = new Set<string>();
  for (const { name } of children) (seen.has(name) ? repeated : seen).add(name);
  return [...new Set(children.filter(({ name, hasData }) => hasData && repeated.has(name)).map(({ name }) => name))];
}

/** What lies in `parent` besides the children that `belongs` accepts, in words, if that holds data. */
function dataBeside(parent: Element, belongs: (child: Element) => boolean): string | undefined {
  if (parent.hasText) return `the text of ${quoted(parent.name)}`;
  const other = parent.children.find((child) => child.hasData && !belongs(child));
  return other && `element ${quoted(other.name)}`;
}

/** The outermost element that repeats, if there is just one and no data lies beside it. */
export function repeatingRow(document: Element): string | undefined {
  for (let parent: Element | undefined = document; parent; ) {
    const [row] = repeatsIn(parent);
    if (row !== undefined) return dataBeside(parent, ({ name }) => name === row) ? undefined : row;
    const only: Element | undefined = parent.children.find(({ hasData }) => hasData);
    parent = dataBeside(parent, (child) => child === only) ? undefined : only;
  }
  return undefined;
}

/** The data that comes before the first row, or in a file that has none. The attributes of what encloses the rows are not data. */
export function dataBeforeRows(document: Element, row: string): string | undefined {
  const path = pathTo(row, document);
  for (let parent: Element | undefined = document, depth = 0; parent && parent.name !== row; depth++) {
    const inner: Element | undefined = path[depth] ?? parent.children.find(({ hasData }) => hasData);
    const found = dataBeside(parent, (child) => child === inner || child.name === row);
    if (found) return found;
    parent = inner;
  }
  return undefined;
}

const hasFields = ({ attributes, children }: Element): boolean => attributes.length > 0 || children.length > 0;

/** Whether nothing is in `element` but rows, perhaps inside further elements. One child with only text is a field. */
function holdsOnlyRows(element: Element, row: string): boolean {
  const { children, hasText } = element;
  const [first] = children;
  if (!first || hasText) return false;
  if (first.name !== row) return children.length === 1 && holdsOnlyRows(first, row);
  return children.every(({ name }) => name === row) && (children.length > 1 || hasFields(first));
}

/** Whether the columns ask for a child of `outer`, which its rows do not have too. */
function wantsChildOf(outer: Element, inner: Element, wanted: string[]): boolean {
  const child = outer.children[0]?.name ?? '';
  const names = wanted.map((name) => name.split('@', 1)[0] ?? '');
  return keyMatcher([...new Set(names)])(child) !== undefined && !inner.children.some(({ name }) => name === child);
}

/** Whether `outer`, the only element of its name in `parent`, is not a row but a wrapper with the name of its rows. */
function wrapsRows(parent: Element, outer: Element, wanted: string[]): boolean {
  const row = outer.name;
  const inner = pathTo(row, outer).at(-1);
  if (!inner || !holdsOnlyRows(outer, row) || parent.children.filter(({ name }) => name === row).length > 1)
    return false;
  // With an attribute that the inner ones have too, it is the top of a tree of rows.
  const innerAttributes = new Map(inner.attributes);
  const isLikeInner = outer.attributes.some(([name]) => innerAttributes.has(name));
  const find = keyMatcher(wanted);
  const wantsOwnAttribute = outer.attributes.some(([name]) => find(`@${name}`));
  return !isLikeInner && !wantsOwnAttribute && !wantsChildOf(outer, inner, wanted);
}

/** The first row and its siblings of that name, and how many wrappers with the same name come before them. */
export function firstRows(document: Element, row: string, wanted: string[]): { rows: Element[]; wrappers: number } {
  for (let from = document, wrappers = 0; ; wrappers++) {
    const path = pathTo(row, from);
    const [first, parent = from] = path.toReversed();
    if (!first) return { rows: [], wrappers };
    if (!wrapsRows(parent, first, wanted))
      return { rows: parent.children.filter(({ name }) => name === row), wrappers };
    from = first;
  }
}

export const FIELD = 'field';

/** Whether children such as `<field name="id">` stand for the columns that they name, as in MySQL's dumps. */
export function hasNamedFields(rows: Element[], wanted: string[] | undefined): boolean {
  const namesIn = ({ children }: Element): string[] =>
    children.flatMap(({ name, attributes }) => (name === FIELD ? (new Map(attributes).get('name') ?? []) : []));
  const perRow = rows.map(namesIn);
  const names = new Set(perRow.flat());
  if (names.size === 0) return false;

  const find = keyMatcher(wanted ?? []);
  if (find(`${FIELD}@name`) || (find(FIELD) && !names.has(FIELD))) return false;
  if (perRow.some((own) => own.length > 1) || [...names].some((name) => find(name))) return true;
  // If no row has more than one, it names a column only if it is the row's only child and always has the same name.
  return names.size === 1 && rows.every(({ children }) => children.every(({ name }) => name === FIELD));
}
