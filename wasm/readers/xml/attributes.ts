/** The attributes that mean something to the reader itself: `xsi:nil`, `xmlns`, and the `name` of a `field`. */
import { byteAt, COLON, equal, find, skipSpace, spells } from '../../bytes';
import { attribute, pastAttributeValue, pastName, tagEnd } from './markup';

/** The prefixes whose `nil` is an ordinary attribute, each ended by a NUL. */
export namespace foreign {
  export let start: usize = 0;
  export let end: usize = 0;
}

/** Whether a name ends in `:nil`. */
export function endsInNil(at: usize, length: usize): bool {
  return length > 4 && load<u32>(at + length - 4) === 0x6c696e3a;
}

export function isNilName(at: usize, length: usize): bool {
  if (!endsInNil(at, length) || spells(at, 'xmlns:')) return false;
  for (let p = foreign.start; p < foreign.end; p = find(p, foreign.end, 0) + 1)
    if (byteAt(p + length - 4) === 0 && equal(p, at, length - 4)) return false;
  return true;
}

/** Whether the last attribute, which ends at `end`, is true. */
export function isTrue(end: usize): bool {
  const length = end - 1 - attribute.at;
  return length === 4 ? spells(attribute.at, 'true') : length === 1 && spells(attribute.at, '1');
}

/** What the attributes of a start tag are. */
export namespace tag {
  export let isNil = false;
  /** It has an attribute that is not about XML itself. */
  export let hasData = false;
  /** Where its attribute `name` starts and ends, or 0, and where that one's value starts. */
  export let nameStart: usize = 0;
  export let nameEnd: usize = 0;
  export let nameValue: usize = 0;
}

function isAboutXml(at: usize, length: usize): bool {
  if (spells(at, 'xmlns')) return length === 5 || byteAt(at + 5) === COLON;
  return spells(at, 'xml:') || spells(at, 'xsi:');
}

/** As `pastAttributes`, but fills `tag`. */
export function examineAttributes(p: usize): usize {
  tag.isNil = tag.hasData = false;
  tag.nameStart = 0;
  while (true) {
    const start = skipSpace(p);
    const end = tagEnd(start);
    if (end !== 0) return end;
    const nameEnd = pastName(start);
    p = nameEnd === 0 ? 0 : pastAttributeValue(nameEnd);
    if (p === 0) return 0;
    const length = nameEnd - start;
    if (isNilName(start, length)) tag.isNil = isTrue(p);
    else if (!isAboutXml(start, length)) tag.hasData = true;
    if (length === 4 && spells(start, 'name') && tag.nameStart === 0) {
      tag.nameStart = start;
      tag.nameEnd = p;
      tag.nameValue = attribute.at;
    }
  }
}
