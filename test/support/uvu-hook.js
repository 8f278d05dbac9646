// A module hook that hands the tests our uvu.js when they import 'uvu'.
const WRAPPER = new URL('./uvu.js', import.meta.url).href;

export function resolve(specifier, context, next) {
  return next(specifier === 'uvu' && context.parentURL !== WRAPPER ? WRAPPER : specifier, context);
}
