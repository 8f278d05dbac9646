/** Goes through the XML of one part. Input may be cut anywhere: an element that is not all there is parsed again. */
import { Content, Stop } from '../../../src/formats/xlsx/abi';
import { byteAt, equal, find, pastWord, SPACE, spells } from '../../bytes';
import { validUntil } from '../../bytes/utf8';
import { intArgument, lengthOfArgument, textArgument } from '../../convert/arguments';
import { allocateScratch, clearScratch } from '../../convert/scratch';
import { input } from '../buffers';
import { LOOKAHEAD, record } from '../record';
import { attribute, closedItself, endsName, isSpecial, LESS, pastSpecial } from '../xml/markup';
import { decodeText } from '../xml/text';
import { pastSheetRow } from './row';
import { pastSharedString } from './strings';
import { fault, isNamed, name, pastNextAttribute, pastRestOfTag, pastTagName, tag } from './tags';
import { decodeEscapes } from './text';

const LONGEST_PREFIX: usize = 64;

let content = Content.Nothing;
/** The names of the elements that the host wants, each followed by a space. */
let wanted: usize = 0;
let wantedEnd: usize = 0;
let depth = 0;
let hasRoot = false;
/** The parser is among a sheet's rows, and has no use for them. */
let skipsRows = false;

/** The tag at which `parsePart` stopped: its place among the wanted names, and where its name ends. */
let found = 0;
let foundNameEnd: usize = 0;
let foundDepth = 0;
let attributeEnd: usize = 0;

/** Comes before the part's first bytes. */
export function beginPart(): void {
  content = intArgument('content');
  wanted = textArgument('wanted');
  wantedEnd = wanted + usize(lengthOfArgument('wanted'));
  input.at = input.end;
  depth = 0;
  hasRoot = skipsRows = false;
}

function isWanted(): bool {
  found = 0;
  for (let p = wanted; p < wantedEnd; found++) {
    const end = find(p, wantedEnd, SPACE);
    if (end - p === name.length && equal(p, name.at, name.length)) return true;
    p = end + 1;
  }
  return false;
}

function failure(atEof: bool): Stop {
  const mayBeCutOff = fault.found === Stop.Syntax && record.at + LOOKAHEAD > input.end;
  return mayBeCutOff && !atEof ? Stop.NeedsInput : fault.found;
}

/** Returns the `<` of the tag that ends a sheet's rows, or else the input's last, which may yet prove to be that. */
function skipRows(start: usize): usize {
  // The capital letter is the rarest in a sheet, so the search is for the name's second half.
  let p = pastWord(start, input.end, 'Data');
  while (p !== 0 && !(p >= start + 11 && spells(p - 9, 'sheet') && isEndTagName(p - 9, start)))
    p = pastWord(p, input.end, 'Data');
  if (p === 0) p = input.end;
  while (p > start && byteAt(p) !== LESS) p--;
  return p;
}

/** Whether the name at `p` follows a `</` and at most a prefix. */
function isEndTagName(p: usize, start: usize): bool {
  const limit = p - min<usize>(p - start - 2, LONGEST_PREFIX);
  while (p > limit && !endsName(byteAt(p - 1))) p--;
  return spells(p - 2, '</');
}

function parseOn(atEof: bool): Stop {
  fault.found = Stop.Syntax;
  while (true) {
    if (skipsRows) {
      input.at = skipRows(input.at);
      const nameEnd = pastTagName(input.at);
      skipsRows = nameEnd === 0 || !tag.closes || !isNamed('sheetData');
      if (skipsRows) return atEof ? Stop.Syntax : Stop.NeedsInput;
    }
    let p = find(input.at, input.end, LESS);
    input.at = p;
    if (p === input.end) return !atEof ? Stop.NeedsInput : hasRoot && depth === 0 ? Stop.AtEnd : Stop.Syntax;
    if (isSpecial(p)) {
      // A package may have no DTD, so no entity is ever declared.
      if (spells(p, '<!DOCTYPE')) return Stop.Entity;
      p = pastSpecial(p);
      if (p === 0) return failure(atEof);
      input.at = p;
      continue;
    }
    const nameEnd = pastTagName(p);
    if (nameEnd === 0) return failure(atEof);
    const opens = !tag.closes;
    const isRow = opens && content === Content.Rows && depth === 2 && isNamed('row');
    const isString = opens && content === Content.SharedStrings && depth === 1 && isNamed('si');
    p = isRow ? pastSheetRow(nameEnd) : isString ? pastSharedString(nameEnd) : pastRestOfTag(nameEnd);
    if (p === 0) return failure(atEof);
    input.at = p;
    if (isRow || isString) continue;

    foundDepth = depth;
    depth += opens ? i32(!closedItself(p)) : -1;
    hasRoot = true;
    skipsRows = content === Content.Nothing && depth > foundDepth && isNamed('sheetData');
    if (opens && isWanted()) {
      foundNameEnd = nameEnd;
      return Stop.Tag;
    }
  }
}

export function parsePart(atEof: bool): Stop {
  const start = input.at;
  const stop = parseOn(atEof);
  // Parsing ends at a `<` or a `>`, or else at the end of the input, which may be inside a character.
  const end = input.at === input.end ? lastTagEnd(start) : input.at;
  const first = find(start, end, LESS);
  return validUntil(first, end) < end ? Stop.Encoding : stop;
}

function lastTagEnd(start: usize): usize {
  let end = input.end;
  while (end > start && load<u8>(end - 1) >= 0x80) end--;
  return end;
}

/** The place of the tag's name among those that were asked for. */
export function foundName(): i32 {
  return found;
}

/** How many elements are open around the tag. */
export function depthOfFound(): i32 {
  return foundDepth;
}

/** The address of the value of the tag's attribute of this name, whatever its prefix, or 0. It lasts until the next call. */
export function findAttribute(nameAt: usize, nameLength: usize): usize {
  for (let p = pastNextAttribute(foundNameEnd); p !== 0; p = pastNextAttribute(p)) {
    if (name.length !== nameLength || !equal(name.at, nameAt, nameLength)) continue;
    clearScratch();
    const start = allocateScratch(p - attribute.at);
    const end = decodeText(attribute.at, p - 1, start, true);
    attributeEnd = end === 0 ? start : decodeEscapes(start, end);
    return start;
  }
  return 0;
}

export function endOfAttribute(): usize {
  return attributeEnd;
}
