// Deletion vectors: every kind of container is read, and a damaged vector is refused or is still a valid set.
import * as assert from 'uvu/assert';
import { readFramedVector, readVector } from '../../dist/sources/lake/deletion-vector.js';
import { framed, nativeVector, portableVector } from '../support/deletion-vectors.js';
import { mutate, runs, seeded } from '../support/mutate.js';
import { test } from '../support/test.js';

const series = (first, count, step) => Array.from({ length: count }, (_, index) => first + index * step);

async function read(bytes, cardinality, reader = readVector) {
  const positions = [];
  await reader(bytes, { name: 'the vector', cardinality }, { add: (position) => positions.push(position) });
  return positions;
}

async function refuses(reading, words) {
  const error = await reading.catch((thrown) => thrown);
  assert.is(error.sqlstate, '22P04', words);
  assert.match(error.message, words);
}

const SETS = {
  empty: [],
  array: [0, 3, 65535, 65536, 2 ** 32 - 1],
  'the largest array': series(0, 4096, 2),
  bitset: series(31, 4097, 3),
  runs: [...series(5, 100, 1), ...series(65000, 70000, 1)],
  'runs among many containers': [1, ...series(65536, 50, 1), ...series(200_000, 12, 65536)],
};

test('arrays, bitsets and runs are read in both forms', async () => {
  for (const [name, positions] of Object.entries(SETS)) {
    assert.equal(await read(portableVector(positions), positions.length), positions, name);
    assert.equal(await read(nativeVector(positions), positions.length), positions, name);
  }
  const far = [7, 2 ** 32, 2 ** 40 + 1];
  assert.equal(await read(framed(portableVector(far)), 3, readFramedVector), far);
});

test('a wrong count, length or checksum is refused', async () => {
  const vector = portableVector([1, 2, 9]);
  await refuses(read(vector, 2), 'more than the 2 rows');
  await refuses(read(vector, 4), 'it has 3 rows, and the table records 4');
  await refuses(read(portableVector([2 ** 53 + 2 ** 32]), 1), 'impossibly large');
  await refuses(read(portableVector([5, 4]), 2), 'out of order');
  await refuses(read(framed(vector).subarray(0, -1), 3, readFramedVector), 'its length');
  await refuses(read(framed(vector).fill(8, 38, 39), 3, readFramedVector), 'its checksum');
});

test('a damaged vector is refused, or gives as many ascending positions as were expected', async () => {
  const sets = Object.values(SETS).filter(({ length }) => length < 5000);
  const tokens = [[0], [255], [255, 255], [255, 255, 255, 127], [0x3b, 0x30]];
  const vectors = sets.flatMap((set) => [portableVector, nativeVector].map((write) => [write(set), set.length]));
  for (let seed = 0; seed < runs(1000); seed++) {
    const random = seeded(seed);
    const [vector, count] = random.pick(vectors);
    let positions;
    try {
      positions = await read(mutate(vector, random, tokens), count);
    } catch (error) {
      assert.is(error.sqlstate, '22P04', `seed ${seed}: ${error.message}`);
      continue;
    }
    const ascends = positions.every((position, index) => index === 0 || position > positions[index - 1]);
    assert.ok(ascends && positions.length === count, `seed ${seed}`);
  }
});

test.run();
