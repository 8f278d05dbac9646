// A worker thread with faults that no input can cause: it misbehaves on text files whose keys name one.
import { workerData } from 'node:worker_threads';
import { Arena } from '../../dist/engine/arena.js';
import { formatNamed } from '../../dist/formats/index.js';

const txt = await formatNamed('txt');
const { open } = txt;

txt.open = async (source, ...rest) => {
  if (/spin|crash/.test(source.path)) {
    await source.slice(0, 1);
    // A slot that is never delivered.
    new Arena(workerData.arena).allocate(200_000);
    if (source.path.includes('crash')) process.exit(3);
    for (;;);
  }
  return open(source, ...rest);
};

await import('../../dist/engine/worker.js');
