/** The caller's arguments that say how values are spelled. */
export namespace given {
  /** Code points, or -1 if they are to be detected. 0 is no separator. */
  export let decimal: i32 = -1;
  export let thousands: i32 = -1;
  export let nullText: usize = 0;
  /** -1 if there is no null_string. */
  export let nullLength: i32 = -1;
  export let dateFormat = false;
  export let timestampFormat = false;
}
