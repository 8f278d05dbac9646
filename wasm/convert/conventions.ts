/** What the session, the format and the caller's arguments say about how all values are written. */
export namespace given {
  /** The session's time zone is UTC. */
  export let utc = false;
  /** Only a value's spelling tells a number from text, as in CSV. */
  export let kindsFromText = false;
  /** These two are code points: 0 for no separator, and -1 if it is to be detected. */
  export let decimal: i32 = -1;
  export let thousands: i32 = -1;
  export let nullText: usize = 0;
  /** -1 if there is no null_string. */
  export let nullLength: i32 = -1;
  export let dateFormat = false;
  export let timestampFormat = false;
}
