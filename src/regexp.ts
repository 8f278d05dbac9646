/** A pattern that matches just this text, in a regular expression without the `u` flag. */
export const literally = (text: string): string => text.replace(/[^\w\x80-\uffff]/g, '\\$&');
