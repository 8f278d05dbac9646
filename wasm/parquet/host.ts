/** What the kernels ask of src/formats/parquet/kernels.ts. */

/** The page is damaged, in the way that a Fault names. The host throws. */
export declare function damaged(fault: i32): void;
