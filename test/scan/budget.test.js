import fc from 'fast-check';
import * as assert from 'uvu/assert';
import { Budget } from '../../dist/engine/budget.js';
import { test } from '../support/test.js';

const MB = 2 ** 20;
const TOTAL = 100 * MB;
const OWNERS = 3;

test('claims that grow in any order all finish, within the budget, one overdraft and the small ones', () => {
  const job = fc.record({
    owner: fc.nat(OWNERS - 1),
    steps: fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1, maxLength: 4 }),
  });
  fc.assert(
    fc.property(fc.array(job, { minLength: 20, maxLength: 40 }), fc.infiniteStream(fc.nat()), (jobs, turns) => {
      const budget = new Budget(TOTAL);
      const owners = Array.from({ length: OWNERS }, () => ({}));
      const ready = jobs.map(({ owner, steps }) => ({ claim: budget.open(owners[owner], true), steps: [...steps] }));
      let finished = 0;
      while (ready.length > 0) {
        const [next] = ready.splice(turns.next().value % ready.length, 1);
        const step = next.steps.shift();
        if (step) budget.grow(next.claim, next.claim.bytes + step * MB, () => ready.push(next));
        else {
          budget.close(next.claim);
          finished++;
        }
        assert.ok(budget.free >= -OWNERS * 16 * MB);
      }
      assert.equal([finished, budget.used], [jobs.length, 0]);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('queries take the overdraft in turns, and reading ahead never has it', () => {
  const budget = new Budget(TOTAL);
  const [many, late] = [{}, {}];
  const granted = [];
  const ask = (name, owner, urgent) => {
    const claim = budget.open(owner, urgent);
    budget.grow(claim, 2 * TOTAL, () => granted.push(name));
    return claim;
  };
  const ahead = ask('ahead', many, false);
  const [first, second, other] = [ask('first', many, true), ask('second', many, true), ask('other', late, true)];
  for (const claim of [first, other, second]) budget.close(claim);
  assert.equal(granted, ['first', 'other', 'second']);
  budget.hurry(ahead);
  assert.is(granted.at(-1), 'ahead');
});

test.run();
