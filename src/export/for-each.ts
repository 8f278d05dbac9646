import pLimit from 'p-limit';

const REQUESTS_AT_ONCE = 16;

/** Lets every request end before it reports the first failure, so that none is under way during the clean-up. */
export async function forEach<T>(items: T[], act: (item: T) => Promise<unknown>): Promise<void> {
  const failures: unknown[] = [];
  await pLimit(REQUESTS_AT_ONCE).map(items, async (item) => {
    if (failures.length < REQUESTS_AT_ONCE) await act(item).catch((error: unknown) => failures.push(error));
  });
  if (failures.length > 0) throw failures[0];
}
