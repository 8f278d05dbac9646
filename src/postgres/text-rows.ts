/**
 * Query settings for pg: rows are arrays, and every value stays the text that the server made of it,
 * so no digit is rounded and no time zone applied.
 */
export const AS_SENT = { rowMode: 'array', types: { getTypeParser: () => (text: string) => text } } as const;

export type Row = (string | null)[];
