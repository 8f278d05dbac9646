// Seeded randomness for the fuzz tests.

export const runs = (usual) => Number(process.env.S3FILE_TEST_RUNS ?? usual);

/** A function from `n` to a whole number below it, with `pick` for an element of a list. */
export function seeded(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) | 1;
  const below = (n) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * n);
  };
  return Object.assign(below, { pick: (list) => list[below(list.length)] });
}

/** A copy of `bytes` with one to three changes, some of which put in one of `tokens`. */
export function mutate(bytes, random, tokens, { keepLength = false } = {}) {
  let result = Buffer.from(bytes);
  const splice = (at, dropped, added) => Buffer.concat([result.subarray(0, at), added, result.subarray(at + dropped)]);
  for (let changes = 1 + random(3); changes > 0; changes--) {
    const at = random(result.length);
    const from = random(result.length);
    const token = Buffer.from(random.pick(tokens));
    random.pick(
      [
        () => result.fill(result[at] ^ (1 << random(8)), at, Math.min(at + 1, result.length)),
        () => token.copy(result, at),
        () => (result = splice(at, 0, token)),
        () => (result = splice(at, 1, token)),
        () => (result = splice(at, 1 + random(8), Buffer.alloc(0))),
        () => (result = splice(at, 0, result.subarray(from, from + random(40)))),
        () => (result = result.subarray(0, Math.max(at, from))),
      ].slice(0, keepLength ? 2 : undefined),
    )();
  }
  return result;
}
