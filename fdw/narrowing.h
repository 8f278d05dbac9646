/* Lets scans send fewer rows by what the plan above them will do: a join's keys, and ORDER BY ... LIMIT. */
#ifndef S3FILE_NARROWING_H
#define S3FILE_NARROWING_H

#pragma GCC visibility push(hidden)

extern void install_narrowing(void);

#pragma GCC visibility pop

#endif
