/** The delimiter that a key's extension stands for, also under that of a compression. */
export function delimiterByExtension(key: string): string {
  if (/\.(tsv|tab)(\.\w+)?$/i.test(key)) return '\t';
  return /\.psv(\.\w+)?$/i.test(key) ? '|' : ',';
}
