/** Keys as paths of folders. */

export const isFolderKey = (key: string): boolean => key === '' || key.endsWith('/');

export const isFolderMarker = (key: string): boolean => key.endsWith('/') || key.endsWith('_$folder$');

export const folderOf = (key: string): string => key.slice(0, key.lastIndexOf('/') + 1);

/** The folders that hold the key, from the bucket's root (which is '') inwards. */
export function foldersAbove(key: string): string[] {
  const folders = [''];
  for (let at = key.indexOf('/'); at >= 0; at = key.indexOf('/', at + 1)) folders.push(key.slice(0, at + 1));
  return folders;
}

export const parentOf = (folder: string): string => folderOf(folder.slice(0, -1));

/** Such as `a/day=2024-06-01/`. */
export const isPartitionFolder = (folder: string): boolean =>
  folder.indexOf('=', parentOf(folder).length) > parentOf(folder).length;
